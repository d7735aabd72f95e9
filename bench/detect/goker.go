package main

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/astutil"
)

// The kernels return while their goroutines still run. goleak waits for those by
// itself; under racehunt the test does, as the kernels' own programs did.
const (
	gokerHeader = "package goker\n\nimport \"testing\"\n\nconst yieldCount = 10\n"
	gokerWait   = "//go:build !gotest\n\npackage goker\n\nimport \"time\"\n\nfunc linger() { time.Sleep(100 * time.Millisecond) }\n"
	gokerNoWait = "//go:build gotest\n\npackage goker\n\nfunc linger() {}\n"
)

// wrapGoKer turns the kernels that Go ships into a package of tests in dir.
func (w *workshop) wrapGoKer(ctx context.Context, dir string) error {
	goroot, err := w.goCommand(ctx, "env", "GOROOT")
	if err != nil {
		return err
	}
	from := filepath.Join(goroot, "src", "runtime", "testdata", "testgoroutineleakprofile", "goker")
	paths, err := filepath.Glob(filepath.Join(from, "*[0-9].go"))
	if err != nil || len(paths) == 0 {
		return errors.Join(err, fmt.Errorf("there are no kernels in %s", from))
	}
	tests := gokerHeader
	for _, path := range paths {
		name, text, err := unwrapKernel(path, nil)
		if err == nil {
			err = write(dir, filepath.Base(path), text)
		}
		if err != nil {
			return err
		}
		tests += fmt.Sprintf("func Test%s(*testing.T) { %[1]s(); linger() }\n", name)
	}
	return errors.Join(write(dir, "goker_test.go", tests), write(dir, "wait_test.go", gokerWait), write(dir, "nowait_test.go", gokerNoWait))
}

// unwrapKernel returns a kernel's entry point, and its source without the
// registration, the profile and the loop that repeats it.
func unwrapKernel(path string, source any) (name, text string, err error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, source, parser.SkipObjectResolution|parser.ParseComments)
	if err != nil {
		return "", "", err
	}
	file.Name.Name = "goker"
	astutil.Apply(file, func(c *astutil.Cursor) bool {
		if statement, ok := c.Node().(*ast.ExprStmt); ok {
			if call, ok := statement.X.(*ast.CallExpr); ok && fmt.Sprint(call.Fun) == "register" && len(call.Args) == 2 {
				name = fmt.Sprint(call.Args[1])
				c.Delete()
			}
		}
		return true
	}, nil)
	i := slices.IndexFunc(file.Decls, func(d ast.Decl) bool {
		f, ok := d.(*ast.FuncDecl)
		return ok && f.Name.Name == name
	})
	if i < 0 {
		return "", "", fmt.Errorf("%s registers no kernel", path)
	}
	body := file.Decls[i].(*ast.FuncDecl).Body
	body.List = slices.DeleteFunc(body.List, mentionsProfile)
	for _, statement := range body.List {
		if loop, ok := statement.(*ast.ForStmt); ok {
			if limit, ok := loop.Cond.(*ast.BinaryExpr); ok {
				limit.Op, limit.Y = token.LSS, &ast.BasicLit{Kind: token.INT, Value: "1"}
			}
		}
	}
	for _, path := range []string{"os", "runtime", "runtime/pprof", "time"} {
		if !mentions(file, filepath.Base(path)) {
			astutil.DeleteImport(files, file, path)
		}
	}
	var out strings.Builder
	err = format.Node(&out, files, file)
	return name, out.String(), err
}

func mentionsProfile(statement ast.Stmt) bool { return mentions(statement, "prof") }

func mentions(root ast.Node, name string) bool {
	for node := range ast.Preorder(root) {
		if id, ok := node.(*ast.Ident); ok && id.Name == name {
			return true
		}
	}
	return false
}
