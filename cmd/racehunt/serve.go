package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/cmd/racehunt/internal/serve"
	"github.com/racehunt/racehunt/fakeapi"
)

const serveUsage = `usage: racehunt serve [-addr HOST:PORT] [-script FILE] [-seed N] [-replies KINDS]

Runs a model API that rejects broken tool-call pairing as the real ones do:
Anthropic's Messages, OpenAI's Chat Completions and Responses, and Gemini.
Any API key will do. Stop it with Ctrl-C to see what it rejected.

  -addr HOST:PORT  where to listen (default: a free port on 127.0.0.1)
  -script FILE     the replies to give, in order, as JSON:
                     [{"calls": [{"name": "read", "input": {"path": "a"}}]}, {"status": 529}, {"text": "Done."}]
  -seed N          fixes the awkward replies that are given with no script (default 1)
  -replies KINDS   only these awkward replies, separated by commas:
                     call, parallel, unknown-tool, hosted, pause-turn, cut, 429, 529,
                     max-tokens, refusal, stream-error; and only if named:
                     cut-arguments, early-end, stall

Examples:
  racehunt serve -addr 127.0.0.1:8080
  ANTHROPIC_BASE_URL=http://127.0.0.1:8080 ANTHROPIC_API_KEY=none ./my-agent
  OPENAI_BASE_URL=http://127.0.0.1:8080/v1 OPENAI_API_KEY=none ./my-agent
  GOOGLE_GEMINI_BASE_URL=http://127.0.0.1:8080 GEMINI_API_KEY=none ./my-agent

Exit status: 0 nothing was rejected, 1 something was, 2 the server could not run.
Limit: 32 MiB in a request.
`

func runServe(ctx context.Context, args []string) int {
	api := &fakeapi.Server{}
	flags := flag.NewFlagSet("serve", flag.ContinueOnError)
	addr := flags.String("addr", "127.0.0.1:0", "")
	script := flags.String("script", "", "")
	flags.Uint64Var(&api.Seed, "seed", 1, "")
	flags.Func("replies", "", func(list string) error {
		for name := range strings.SplitSeq(list, ",") {
			kind := fakeapi.Kind(strings.TrimSpace(name))
			if !slices.Contains(fakeapi.Kinds(), kind) {
				return fmt.Errorf("the kinds are %s", joinNames(fakeapi.Kinds()))
			}
			api.Kinds = append(api.Kinds, kind)
		}
		return nil
	})
	operands, err := parseAmongOperands(flags, args)
	switch {
	case err != nil:
		return usageStatus(err, flags.Name(), serveUsage)
	case len(operands) > 0:
		return refuse("serve takes only flags, not %q; see racehunt serve -help", operands[0])
	case *script != "" && len(api.Kinds) > 0:
		return refuse("-script and -replies cannot be combined: a script gives every reply")
	case *script != "":
		if api.Script, err = serve.LoadScript(*script); err != nil {
			return refuse("%v", err)
		}
	}

	listener, err := serve.Listen(*addr)
	if err != nil {
		return refuse("%v", err)
	}
	if err := serve.Run(ctx, listener, api, os.Stdout, os.Stderr); err != nil {
		return refuse("%v", err)
	}
	if api.Err() != nil {
		return 1
	}
	return 0
}
