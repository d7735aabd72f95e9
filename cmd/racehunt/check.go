package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/check"
	"github.com/racehunt/racehunt/pairing"
)

const checkUsage = `usage: racehunt check [-json] [-format F] FILE...

Finds the tool calls and results in a transcript that a model API would reject.

FILE is a request body, a bare array of messages, JSON Lines of either, a saved
log, a folder of those, or - for standard input.

  -format F   what the files hold, where that cannot be recognised
                request bodies: anthropic, openai-chat, openai-responses, gemini, bedrock
                saved logs:     claude-code, gptme, agent-framework, codex
  -json       print the report as JSON

Examples:
  racehunt check request.json
  racehunt check ~/.claude/projects/my-project/
  jq .request_body error.json | racehunt check -

Exit status: 0 no errors (warnings are allowed), 1 an error, 2 a file could not be checked.
Limits: 100 MiB in a line, 10,000 levels of nesting.
`

func runCheck(ctx context.Context, args []string) int {
	flags := flag.NewFlagSet("check", flag.ContinueOnError)
	asJSON := flags.Bool("json", false, "")
	formatName := flags.String("format", "", "")
	paths, err := parseAmongOperands(flags, args)
	format := pairing.Format(*formatName)
	switch {
	case err != nil:
		return usageStatus(err, flags.Name(), checkUsage)
	case len(paths) == 0:
		return refuse("check needs a file, a folder, or - for standard input")
	case format != "" && !slices.Contains(pairing.Formats(), format):
		return refuse("unknown format %q; the formats are %s", format, joinNames(pairing.Formats()))
	}

	// A read of standard input cannot be cancelled, so it is left behind.
	done := make(chan *check.Report, 1)
	go func() { done <- check.Run(paths, format, os.Stdin) }()
	select {
	case <-ctx.Done():
		return refuse("interrupted")
	case report := <-done:
		if !*asJSON {
			report.WriteText(os.Stdout, os.Stderr)
			return report.ExitStatus()
		}
		if err := report.WriteJSON(os.Stdout); err != nil {
			return refuse("%v", err)
		}
		report.WriteProblems(os.Stderr)
		return report.ExitStatus()
	}
}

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
	fmt.Fprintln(os.Stderr, "racehunt:", check.Clip(fmt.Sprintf(format, args...), 2000))
	return 2
}

func joinNames[T ~string](names []T) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = string(name)
	}
	return strings.Join(texts, ", ")
}
