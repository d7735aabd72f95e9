package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/text"
)

// parseAmongOperands parses flags wherever they stand, up to a "--".
func parseAmongOperands(flags *flag.FlagSet, args []string) (operands []string, err error) {
	flags.SetOutput(io.Discard)
	var literal []string
	if i := slices.Index(args, "--"); i >= 0 {
		args, literal = args[:i], args[i+1:]
	}
	for {
		if err := flags.Parse(args); err != nil {
			return nil, err
		}
		if flags.NArg() == 0 {
			return append(operands, literal...), nil
		}
		operands, args = append(operands, flags.Arg(0)), flags.Args()[1:]
	}
}

// usageStatus answers -help, or a flag that could not be parsed.
func usageStatus(err error, verb, usage string) int {
	if errors.Is(err, flag.ErrHelp) {
		fmt.Print(usage)
		return 0
	}
	return refuse("%v; see racehunt %s -help", err, verb)
}

// refuse prints one line on why the job cannot be done, and returns its status.
func refuse(format string, args ...any) int {
	fmt.Fprintln(os.Stderr, "racehunt:", text.ClipLine(fmt.Sprintf(format, args...), 2000))
	return 2
}

func joinNames[T ~string](names []T) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = string(name)
	}
	return strings.Join(texts, ", ")
}

var countSyntax = regexp.MustCompile(`^(\d+(?:[_,]\d+)*(?:\.\d+)?(?:e\d+)?)([kKmMG]?)$`)

// count parses a whole number from 1 to most, such as 40M or 40_000_000.
func count[N int | int64](n *N, most int64) func(string) error {
	return func(text string) error {
		var value float64
		if m := countSyntax.FindStringSubmatch(text); m != nil {
			exponent := map[string]string{"K": "e3", "M": "e6", "G": "e9"}[strings.ToUpper(m[2])]
			value, _ = strconv.ParseFloat(strings.NewReplacer("_", "", ",", "").Replace(m[1])+exponent, 64) // 0 is refused
		}
		if value < 1 || value > float64(most) || value != float64(int64(value)) {
			return fmt.Errorf("it must be a whole number from 1 to %d", most)
		}
		*n = N(value)
		return nil
	}
}

func duration(d *time.Duration, least time.Duration) func(string) error {
	return func(text string) (err error) {
		if *d, err = time.ParseDuration(text); err != nil || *d < least {
			return errors.New("it must be a length of time, such as 50ms, 90s or 8h")
		}
		return nil
	}
}
