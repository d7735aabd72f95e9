//go:build cases

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestCases runs packages on which a harness easily gives the wrong verdict, or does harm.
func TestCases(t *testing.T) {
	params := scriptParams(t, "testdata/cases")
	var shops sync.Map
	params.Cmds["seeds"] = seeds
	// shop starts a real server, and "orders N" checks how many requests it has had.
	params.Cmds["shop"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		orders := new(atomic.Int64)
		server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { orders.Add(1) }))
		ts.Defer(server.Close)
		ts.Setenv("SHOP_URL", server.URL)
		ts.Setenv("SHOP_PORT", server.URL[strings.LastIndexByte(server.URL, ':')+1:])
		shops.Store(ts, orders)
	}
	params.Cmds["orders"] = func(ts *testscript.TestScript, _ bool, args []string) {
		orders, _ := shops.Load(ts)
		if got := fmt.Sprint(orders.(*atomic.Int64).Load()); got != args[0] {
			ts.Fatalf("the server had %s requests, want %s", got, args[0])
		}
	}
	testscript.Run(t, params)
}

// TestCasesVendored is slow because Go's cache has nothing for a new vendor folder.
func TestCasesVendored(t *testing.T) {
	params := scriptParams(t, "")
	params.Files = []string{"testdata/script/explore.txtar"}
	params.Condition = func(name string) (bool, error) { return name == "vendor", nil }
	testscript.Run(t, params)
}

// seeds runs racehunt test with the seeds 1 to 12. At least so many must have a finding, and for 0 none may:
//
//	seeds 11 racehunt test .
func seeds(ts *testscript.TestScript, _ bool, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	found := 0
	for seed := 1; seed <= 12; seed++ {
		err := ts.Exec(args[1], slices.Insert(slices.Clone(args[2:]), 1, "-seed", strconv.Itoa(seed))...)
		if exit, ok := err.(*exec.ExitError); ok && exit.ExitCode() == 1 { //nolint:errorlint // Exec does not wrap it
			found++
		} else {
			ts.Check(err)
		}
	}
	ts.Logf("%d seeds of 12 had a finding", found)
	if found < want || want == 0 && found > 0 {
		ts.Fatalf("%d seeds of 12 had a finding, want %d", found, want)
	}
}
