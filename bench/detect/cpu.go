package main

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"
)

// cpuSoFar counts this process, and those of its children that have ended. It tells
// what one search costs only while nothing else runs here.
func cpuSoFar() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage) // it fails only for another who
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

func median[T time.Duration | float64](values []T) T {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// cpuToFind returns the CPU time of all attempts for each that found the bug. If none did, it takes more than all of them.
func cpuToFind(attempts []attempt) time.Duration {
	var total time.Duration
	for _, a := range attempts {
		total += a.cpu
	}
	return total / time.Duration(max(summarize(attempts).found, 1))
}

// cpuSection compares auto with go test.
func cpuSection(rows []row) string {
	var starts []time.Duration
	var all, found, rare []float64
	for _, r := range rows {
		auto, native := r.attempts["auto"], r.attempts[goTest]
		if summarize(auto).runs == 1 {
			starts = append(starts, cpuToFind(auto))
		}
		if summarize(auto).found+summarize(native).found == 0 {
			continue
		}
		ratio := cpuToFind(auto).Seconds() / cpuToFind(native).Seconds()
		all = append(all, ratio)
		if summarize(native).found > 0 {
			found = append(found, ratio)
		}
		if summarize(native).runs != 1 {
			rare = append(rare, ratio)
		}
	}
	startUp := median(starts)
	var slower []string
	for _, r := range rows {
		auto, native := cpuToFind(r.attempts["auto"]), cpuToFind(r.attempts[goTest])
		if summarize(r.attempts[goTest]).found > 0 && auto-startUp > 2*native {
			slower = append(slower, fmt.Sprintf("%s (%.3fs against %.3fs)", r.name, auto.Seconds(), native.Seconds()))
		}
	}
	return "## CPU time to find a bug\n\n" +
		"The CPU time of all attempts, divided by those that found it. Where go test never did, its true cost is higher.\n\n" +
		tableHead("Bugs", []string{"How many", "Median of auto / gotest"}) +
		tableLine("All", fmt.Sprint(len(all)), fmt.Sprintf("%.2f", median(all))) + "\n" +
		tableLine("That go test found", fmt.Sprint(len(found)), fmt.Sprintf("%.2f", median(found))) + "\n" +
		tableLine("That its first run mostly misses", fmt.Sprint(len(rare)), fmt.Sprintf("%.2f", median(rare))) + "\n\n" +
		fmt.Sprintf("Start-up is %.3fs: the median for a bug that the first schedule shows. Beyond that, auto takes over twice go test's time on %d: %s.\n\n",
			startUp.Seconds(), len(slower), strings.Join(slower, ", "))
}
