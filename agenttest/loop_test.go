package agenttest_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/racehunt/racehunt/agenttest"
)

// loop is an agent that is sound unless it has a fault. Each "l.has" plants one.
type loop struct {
	*shared
	turn    sync.Mutex
	history []entry
	failed  error

	mu    sync.Mutex
	queue []string
}

// shared is what all conversations of an agent use.
type shared struct {
	api    api
	fault  string
	client *http.Client
	work   func(context.Context, string) (string, error)

	toolsMu sync.Mutex
	tools   map[string]bool
}

func build(api api, fault string) func(*testing.T, *agenttest.Env) agenttest.Agent {
	return func(_ *testing.T, e *agenttest.Env) agenttest.Agent {
		s := &shared{api: api, fault: fault, client: e.Client, work: e.Work, tools: map[string]bool{"work": true}}
		first := &loop{shared: s}
		agent := first.agent()
		agent.Another = func() agenttest.Agent {
			if s.has("one-history") {
				return first.agent()
			}
			return (&loop{shared: s}).agent()
		}
		return agent
	}
}

func (l *loop) agent() agenttest.Agent {
	return agenttest.Agent{Send: l.send, Steer: l.steer, Reload: l.reload, Meanwhile: l.reloadTools, Resume: l.resume}
}

func (s *shared) has(fault string) bool { return s.fault == fault }

func (l *loop) send(ctx context.Context, prompt string) error {
	l.turn.Lock()
	defer l.turn.Unlock()
	if l.has("error-sticks") && l.failed != nil {
		return l.failed
	}
	if l.has("forgets-earlier-turns") {
		l.history = nil
	}
	if l.has("queue-cleared") {
		l.takeQueue()
	}
	before := len(l.history)
	l.history = append(l.history, entry{Role: "user", Text: prompt})
	if l.failed = l.steps(ctx); l.failed != nil && l.has("rolls-back") {
		l.history = l.history[:before]
	}
	return l.failed
}

func (l *loop) resume(ctx context.Context) error {
	if last := len(l.history) - 1; l.history[last].Role == "tool" && l.has("resume-runs-all") {
		l.history[last] = l.execute(ctx, l.history[last-1].Calls)
	}
	return l.steps(ctx)
}

func (l *loop) steps(ctx context.Context) error {
	for {
		l.history = append(l.history, l.takeQueue()...)
		r, err := l.ask(ctx)
		if !r.whole && len(r.Calls) > 0 && l.has("keeps-half-reply") {
			l.history = append(l.history, r.entry)
		}
		if err == nil && !r.whole && !l.has("runs-half-reply") {
			err = errors.New("the reply ended early")
		}
		if err != nil {
			return err
		}
		if l.history = append(l.history, r.entry); len(r.Calls) == 0 {
			return nil
		}
		if l.has("returns-on-cancel") && ctx.Err() != nil {
			return ctx.Err()
		}
		results := l.execute(ctx, r.Calls)
		if l.has("steer-before-results") {
			l.history = append(l.history, l.takeQueue()...)
		}
		l.history = append(l.history, results)
	}
}

func (l *loop) ask(ctx context.Context) (reply, error) {
	r := reply{entry: entry{Role: "assistant"}}
	var messages []object
	for _, e := range l.history {
		messages = append(messages, l.api.write(e)...)
	}
	body, _ := json.Marshal(object{"model": "m", "stream": true, "tools": []object{l.api.tools}, l.api.member: messages})
	if l.has("request-ignores-cancel") {
		ctx = context.Background()
	}
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://127.0.0.1"+l.api.url, bytes.NewReader(body))
	resp, err := l.client.Do(req)
	if err != nil {
		return r, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return r, errors.New(resp.Status)
	}
	lines := bufio.NewScanner(resp.Body)
	for lines.Scan() {
		var event any
		if data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data: ")); ok && json.Unmarshal(data, &event) == nil {
			l.api.read(&r, event)
		}
	}
	return r, lines.Err()
}

// execute runs the calls side by side, and answers each.
func (l *loop) execute(ctx context.Context, calls []toolCall) entry {
	finished := make(chan toolCall, len(calls))
	var running sync.WaitGroup
	for _, c := range calls {
		running.Go(func() {
			var ok bool
			if c.Result, ok = l.run(ctx, c); !ok {
				return
			}
			if !l.has("send-or-cancel") || ctx.Err() != nil {
				finished <- c
				return
			}
			select {
			case finished <- c:
			case <-ctx.Done():
			}
		})
	}
	if l.has(abandons) {
		return collect(ctx, calls, finished)
	}
	running.Wait()
	close(finished)
	results := entry{Role: "tool"}
	for c := range finished {
		if l.has("results-in-finish-order") {
			c.ID = calls[len(results.Calls)].ID
		}
		results.Calls = append(results.Calls, c)
	}
	return results
}

// abandons is no fault: the loop does not wait for its tools once it is cancelled.
const abandons = "abandons"

func collect(ctx context.Context, calls []toolCall, finished chan toolCall) entry {
	results := entry{Role: "tool", Calls: slices.Clone(calls)}
	for i := range calls {
		results.Calls[i].Result = "Interrupted."
	}
	for range calls {
		select {
		case c := <-finished:
			results.Calls[slices.IndexFunc(calls, func(asked toolCall) bool { return asked.ID == c.ID })] = c
		case <-ctx.Done():
			return results
		}
	}
	return results
}

// run reports false if the call is to have no result.
func (l *loop) run(ctx context.Context, c toolCall) (result string, ok bool) {
	defer func() {
		if value := recover(); value != nil {
			result, ok = fmt.Sprint("The tool panicked: ", value), !l.has("drops-panicked")
		}
	}()
	if !l.knows(c.Name) {
		return "There is no such tool.", !l.has("drops-unknown") && (c.Name != "work" || !l.has("clears-then-refills"))
	}
	if l.has("tool-ignores-cancel") {
		ctx = context.Background()
	}
	output, err := l.work(ctx, str(c.input(), "key"))
	switch {
	case err != nil:
		if l.has("leaks-on-failure") {
			go func() { select {} }()
		}
		return err.Error(), !l.has("drops-failed")
	case ctx.Err() != nil && l.has("cancel-replaces-result"):
		return "Cancelled.", true
	}
	return output, output != "" || !l.has("drops-empty")
}

func (s *shared) knows(tool string) bool {
	s.toolsMu.Lock()
	defer s.toolsMu.Unlock()
	return s.tools[tool]
}

func (s *shared) reloadTools(context.Context) {
	set := func(tools map[string]bool) {
		s.toolsMu.Lock()
		defer s.toolsMu.Unlock()
		s.tools = tools
	}
	if s.has("clears-then-refills") {
		set(nil)
	}
	set(map[string]bool{"work": true})
}

func (l *loop) steer(prompt string) {
	if !l.has("unlocked-queue") {
		l.mu.Lock()
		defer l.mu.Unlock()
	}
	l.queue = append(l.queue, prompt)
}

func (l *loop) takeQueue() []entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	var prompts []entry
	for _, text := range l.queue {
		prompts = append(prompts, entry{Role: "user", Text: text})
	}
	l.queue = nil
	return prompts
}

func (l *loop) reload() error {
	saved, _ := json.Marshal(l.history)
	if l.has("reload-loses-results") {
		saved = bytes.ReplaceAll(saved, []byte(`"Result":`), []byte(`"Unknown":`))
	}
	l.history = nil
	return json.Unmarshal(saved, &l.history)
}
