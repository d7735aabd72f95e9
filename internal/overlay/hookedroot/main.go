// Command hookedroot writes a copy of GOROOT with the hooks applied, for tools
// that know nothing of overlays, and prints the packages that gained files.
//
//	go run ./internal/overlay/hookedroot DIR
package main

import (
	"context"
	"fmt"
	"log"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/runner/build"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: hookedroot DIR")
	}
	if err := write(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func write(dir string) error {
	toolchain, err := build.Find(context.Background(), "")
	if err != nil {
		return err
	}
	files, err := toolchain.HookedFiles()
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, os.DirFS(toolchain.Root())); err != nil {
		return err
	}
	packages := map[string]bool{}
	for name, text := range files {
		file := filepath.Join(dir, "src", name)
		if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(file, text, 0o666); err != nil {
			return err
		}
		if strings.HasPrefix(path.Base(name), "racehunt") {
			packages["./"+path.Dir(name)] = true
		}
	}
	fmt.Println(strings.Join(slices.Sorted(maps.Keys(packages)), " "))
	return nil
}
