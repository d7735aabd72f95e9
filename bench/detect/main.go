// Detect measures how soon each strategy, and plain go test, finds known bugs.
// It prints a Markdown report. Run it from the bench directory.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// config is what the flags say.
type config struct {
	root      string // the repository
	pattern   *regexp.Regexp
	columns   []string
	seeds     int
	runs      int
	patience  time.Duration // of go test
	cellTime  time.Duration
	jobs      int
	out, note string
	progress  io.Writer
}

// An attempt is one search for one bug.
type attempt struct {
	found bool
	runs  int // schedules, or runs of go test
	took  time.Duration
	cpu   time.Duration
}

// A row holds a bug's attempts, by column and then by seed.
type row struct {
	*bug
	attempts map[string][]attempt
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "detect:", err)
		os.Exit(2)
	}
}

func run() (err error) {
	c := config{root: "..", progress: os.Stderr}
	pattern := flag.String("run", "", "only the bugs whose suite/name matches this `regexp`")
	suiteNames := flag.String("suites", "deep,data,firstuse,corpus,scenarios,goker", "the suites to build")
	columns := flag.String("columns", "auto,random,pct,pos,surw,"+goTest, "the strategies to compare")
	flag.StringVar(&c.out, "o", "", "write the report to this `file`")
	flag.StringVar(&c.note, "note", "", "what the report should say about the machine")
	flag.IntVar(&c.seeds, "seeds", 20, "searches for each bug and strategy")
	flag.IntVar(&c.runs, "runs", 1000, "the most schedules, or runs of go test, in one search")
	flag.DurationVar(&c.patience, "gotest-time", time.Second, "how long go test may go on starting runs")
	flag.DurationVar(&c.cellTime, "cell-time", 45*time.Second, "start no more seeds of a strategy on a bug after this long; give up one search after twice that")
	flag.IntVar(&c.jobs, "jobs", 1, "bugs to search at once; with more than one, CPU time is not compared")
	flag.Parse()
	if c.pattern, err = regexp.Compile(*pattern); err != nil {
		return err
	}
	if c.seeds < 1 || c.runs < 1 || c.jobs < 1 {
		return errors.New("-seeds, -runs and -jobs must be at least 1")
	}
	c.columns = strings.Split(*columns, ",")
	for _, column := range c.columns {
		if _, ok := strategies[column]; !ok && column != goTest {
			return fmt.Errorf("there is no column %q", column)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	rows, err := measure(ctx, c, strings.Split(*suiteNames, ","))
	if err == nil && c.out == "" {
		_, err = fmt.Print(report(c, rows))
	}
	return err
}

func measure(ctx context.Context, c config, suiteNames []string) ([]row, error) {
	w, err := newWorkshop(ctx, c)
	if err != nil {
		return nil, err
	}
	defer w.close()
	var rows []row
	for _, name := range suiteNames {
		bugs, err := w.build(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("building %s: %w", name, err)
		}
		for _, b := range bugs {
			if c.pattern.MatchString(b.name) {
				rows = append(rows, row{b, map[string][]attempt{}})
			}
		}
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("no bug matches %q", c.pattern)
	}
	// Seeds are added in rounds, so that a run that is interrupted leaves a whole table.
	for seeds := 0; seeds < c.seeds; {
		seeds = min(seeds+seedsPerRound, c.seeds)
		round := c
		round.seeds = seeds
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(c.jobs)
		for _, r := range rows {
			group.Go(func() error {
				if err := r.fill(ctx, round); err != nil {
					return fmt.Errorf("%s: %w", r.name, err)
				}
				_, err := fmt.Fprintln(c.progress, r.line(c))
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		if c.out != "" {
			if err := os.WriteFile(c.out, []byte(report(round, rows)), 0o666); err != nil {
				return nil, err
			}
		}
	}
	return rows, nil
}

const seedsPerRound = 5

// fill brings each column up to c.seeds attempts, as far as its time allows.
func (r row) fill(ctx context.Context, c config) error {
	var usual *attempt // the first schedule is the same for every seed and strategy
	for _, column := range c.columns {
		attempts := r.attempts[column]
		if column == goTest {
			more, err := r.repeatNatively(ctx, c, c.seeds-len(attempts))
			if r.attempts[column] = append(attempts, more...); err != nil {
				return err
			}
			continue
		}
		for len(attempts) < c.seeds {
			if len(attempts) > 0 && attempts[0].found && attempts[0].runs == 1 {
				usual = &attempts[0]
			}
			if usual != nil {
				attempts = append(attempts, *usual)
				continue
			}
			if spent(attempts) > c.cellTime {
				break
			}
			a, err := r.search(ctx, strategies[column], uint64(len(attempts)+1), c.runs, time.Now().Add(2*c.cellTime))
			if err != nil {
				return err
			}
			attempts = append(attempts, a)
		}
		r.attempts[column] = attempts
	}
	return nil
}

func spent(attempts []attempt) (total time.Duration) {
	for _, a := range attempts {
		total += a.took
	}
	return total
}
