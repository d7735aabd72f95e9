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
