package change

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

func TestWhatAffectsAPackage(t *testing.T) {
	root := t.TempDir()
	in := func(name string) string { return filepath.Join(root, name) }
	want := map[string]bool{
		"go.mod": true, "testdata/shared.json": true, "README.md": false,
		"shop/shop_test.go": true, "shop/fixtures/a.json": true, "shop/testdata/x/x.go": true, "shop/till/till.go": false, "shop/till/testdata/a": false,
		"stock/stock.go": true, "stock/stock_windows.go": true, "stock/page/index.html": true,
		"stock/stock_test.go": false, "stock/README.md": false, "stock/testdata/a": false, "other/other.go": false,
	}
	for name := range want {
		require.NoError(t, os.MkdirAll(filepath.Dir(in(name)), 0o777))
		require.NoError(t, os.WriteFile(in(name), nil, 0o666))
	}
	want["stock/gone.c"], want["stock/page/gone.html"], want["stock/gone_test.go"] = true, true, false
	shop := build.Package{Dir: in("shop"), Module: build.Module{Dir: root}}
	sources := []*build.Source{{Dir: in("shop"), Files: []string{in("shop/shop_test.go")}},
		{Dir: in("stock"), Files: []string{in("stock/stock.go"), in("stock/page/index.html")}, Embeds: true}}
	for name, affects := range want {
		assert.Equal(t, affects, (&Change{root: root, files: []string{in(name)}}).Affects(shop, sources), name)
	}
}

func TestOnlyEditedFunctionsAreTouched(t *testing.T) {
	before := "package a\r\nfunc Same() {\r\n}\r\nfunc TestEdited() {}\r\n"
	now := "package a\n// A comment.\nfunc Same() {\n}\nfunc TestEdited() {\n\tSame()\n}\n"
	c := &Change{functions: map[string][]function{"/a/a_test.go": changedFunctions(before, now)}}
	assert.False(t, c.Touches([]wire.Frame{{File: "/a/a_test.go", Line: 3}}))
	assert.True(t, c.Touches([]wire.Frame{{File: "/a/a_test.go", Line: 3}, {File: "/a/a_test.go", Line: 6}}))
	c.functions["/a/types.go"] = nil
	assert.True(t, c.TouchesFile([]wire.Frame{{File: "/a/types.go"}}))
	assert.False(t, c.TouchesFile([]wire.Frame{{File: "/a/a_test.go"}, {File: "/a/other.go"}}))
	assert.True(t, c.TouchesTest("/a", "TestEdited"))
	assert.False(t, c.TouchesTest("/b", "TestEdited"))
	for _, broken := range []string{"", "package", "package a\nfunc F() {", "package a\nfunc ("} {
		assert.NotPanics(t, func() { changedFunctions("", broken) }, broken)
	}
}
