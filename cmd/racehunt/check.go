package main

import (
	"context"
	"flag"
	"os"
	"slices"

	"github.com/racehunt/racehunt/cmd/racehunt/internal/check"
	"github.com/racehunt/racehunt/pairing"
)

const checkUsage = `usage: racehunt check [-json] [-format F] FILE...
       racehunt check -fix [-format F] FILE

Finds the tool calls and results in a transcript that a model API would reject.

FILE is a request body, a bare array of messages, JSON Lines of either, a saved
log, a HAR file or YAML cassette, a folder of those, or - for standard input.

  -format F   what the files hold, where that cannot be recognised
                request bodies: anthropic, openai-chat, openai-responses, gemini, bedrock
                saved logs:     claude-code, gptme, agent-framework, codex
  -fix        print one request with its errors mended, and list the changes on
              standard error; the file is not written
  -json       print the report as JSON

Examples:
  racehunt check request.json
  racehunt check -fix request.json > mended.json
  racehunt check ~/.claude/projects/my-project/
  jq .request_body error.json | racehunt check -

Exit status: 0 no errors (warnings are allowed), 1 an error, 2 a file could not be checked.
With -fix: 0 what was printed has no errors, 2 nothing was printed.
Limits: 100 MiB in a line, 10,000 levels of nesting.
`

func runCheck(ctx context.Context, args []string) int {
	flags := flag.NewFlagSet("check", flag.ContinueOnError)
	asJSON := flags.Bool("json", false, "")
	fix := flags.Bool("fix", false, "")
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
	case *fix && *asJSON:
		return refuse("-fix and -json cannot be combined: both print on standard output")
	case *fix && len(paths) > 1:
		return refuse("-fix takes one file")
	}

	// A read of standard input cannot be cancelled, so it is left behind.
	done := make(chan int, 1)
	go func() {
		if *fix {
			done <- printMended(paths[0], format)
		} else {
			done <- printReport(check.Run(paths, format, os.Stdin), *asJSON)
		}
	}()
	select {
	case <-ctx.Done():
		return refuse("interrupted")
	case status := <-done:
		return status
	}
}

func printReport(report *check.Report, asJSON bool) int {
	if !asJSON {
		report.WriteText(os.Stdout, os.Stderr)
		return report.ExitStatus()
	}
	if err := report.WriteJSON(os.Stdout); err != nil {
		return refuse("%v", err)
	}
	report.WriteProblems(os.Stderr)
	return report.ExitStatus()
}

func printMended(path string, format pairing.Format) int {
	if err := check.Fix(path, format, os.Stdin, os.Stdout, os.Stderr); err != nil {
		return refuse("%v", err)
	}
	return 0
}
