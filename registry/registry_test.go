package registry

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func echo(_ context.Context, input string) (string, error) { return input, nil }

var (
	read  = &Tool{Name: "read", Run: echo}
	shell = &Tool{Name: "shell", Run: echo}
)

var forms = map[string]func(Observer, ...*Tool) Registry{
	"shared":    func(o Observer, tools ...*Tool) Registry { return NewShared(o, tools...) },
	"swapped":   func(o Observer, tools ...*Tool) Registry { return NewSwapped(o, tools...) },
	"per agent": func(o Observer, tools ...*Tool) Registry { return NewPerAgent(o, tools...) },
}

type recorder struct {
	changes []Change
	windows []Window
	lengths []int
}

func (r *recorder) Changed(c Change) { r.changes = append(r.changes, c) }
func (r *recorder) Returned(w Window, length int) {
	r.windows, r.lengths = append(r.windows, w), append(r.lengths, length)
}

func TestRunnable(t *testing.T) {
	assert.True(t, read.Runnable())
	assert.False(t, (&Tool{Name: "instructions"}).Runnable())
	assert.False(t, (*Tool)(nil).Runnable())
}

func TestMissSaysWhoAndWhere(t *testing.T) {
	for name, form := range forms {
		t.Run(name, func(t *testing.T) {
			r := form(nil, read, shell)
			_, _, line, _ := runtime.Caller(0)
			r.Reinit("subagent 2", shell)
			r.Reinit("subagent 3", shell)

			_, err := r.Lookup("read")
			assert.EqualError(t, err, fmt.Sprintf(`tool "read" was removed by subagent 2 at registry_test.go:%d`, line+1))
			_, err = r.Lookup("browser")
			assert.EqualError(t, err, `tool "browser" was never loaded`)
		})
	}
}

func TestOverlappingRemovalsAreOneWindow(t *testing.T) {
	var seen recorder
	r := NewShared(&seen, read)
	r.Reinit("first")
	_, err := r.Lookup("read")
	r.Reinit("second", read)

	miss, ok := errors.AsType[*Miss](err)
	require.True(t, ok)
	assert.Equal(t, "first", miss.Window.RemovedBy)
	assert.Equal(t, []Window{miss.Window}, seen.windows)
	assert.Equal(t, []int{3}, seen.lengths, "the lookup, the second clear and the return")
	assert.Equal(t, []Change{Cleared, Cleared, Refilled}, seen.changes)
}

func TestWhoFeelsAnotherAgentsReinit(t *testing.T) {
	for name, windows := range map[string]int{"shared": 2, "swapped": 0, "per agent": 0} {
		var seen recorder
		parent := forms[name](&seen, read, shell)
		child := parent.ForAgent()
		assert.Equal(t, parent.Tools(), child.Tools(), name)
		child.Reinit("child", read, shell)
		assert.Len(t, seen.windows, windows, name)

		child.Add(&Tool{Name: "complete"})
		_, err := parent.Lookup("complete")
		assert.Equal(t, name == "per agent", err != nil, name)
	}
}

func TestConcurrentReinit(t *testing.T) {
	for name, form := range forms {
		t.Run(name, func(t *testing.T) {
			var seen recorder
			parent := form(&seen, read, shell)
			var agents errgroup.Group
			for range 4 {
				own := parent.ForAgent()
				agents.Go(func() error {
					for range 200 {
						own.Reinit("child", read, shell)
					}
					return nil
				})
			}
			var missed []Window
			for range 2000 {
				_, err := parent.Lookup("shell")
				if miss, ok := errors.AsType[*Miss](err); ok {
					missed = append(missed, miss.Window)
				}
			}
			require.NoError(t, agents.Wait())

			assert.Equal(t, []*Tool{read, shell}, parent.Tools())
			for _, w := range missed {
				require.True(t, slices.Contains(seen.windows, w), "window %d never closed", w.ID)
			}
			if name != "shared" {
				assert.Empty(t, missed)
			}
		})
	}
}

func TestEveryFormActsLikeAMap(t *testing.T) {
	names := rapid.SampledFrom([]string{"a", "b", "c", "d"})
	tool := rapid.Custom(func(t *rapid.T) *Tool { return &Tool{Name: names.Draw(t, "name")} })
	for name, form := range forms {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			r, loaded, ever := form(nil), map[string]*Tool{}, map[string]bool{}
			load := func(tools ...*Tool) {
				for _, tool := range tools {
					if loaded[tool.Name] == nil {
						loaded[tool.Name], ever[tool.Name] = tool, true
					}
				}
			}
			t.Repeat(map[string]func(*rapid.T){
				"add": func(t *rapid.T) {
					one := tool.Draw(t, "tool")
					r.Add(one)
					load(one)
				},
				"reinit": func(t *rapid.T) {
					tools := rapid.SliceOfN(tool, 0, 5).Draw(t, "tools")
					r.Reinit("agent", tools...)
					clear(loaded)
					load(tools...)
				},
				"": func(t *rapid.T) {
					require.Len(t, r.Tools(), len(loaded))
					name := names.Draw(t, "lookup")
					got, err := r.Lookup(name)
					require.Same(t, loaded[name], got)
					miss, missed := errors.AsType[*Miss](err)
					require.Equal(t, got == nil, missed)
					if missed {
						require.Equal(t, ever[name], miss.Removed())
					}
				},
			})
		}))
	}
}
