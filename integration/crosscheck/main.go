// Command crosscheck type-checks a program for other platforms. It reads
// dependencies' declarations only, so it takes seconds where compiling them
// takes minutes.
//
//	crosscheck PACKAGE OS/ARCH...
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
)

// listed is what `go list` says of a package.
type listed struct {
	ImportPath, Dir string
	GoFiles         []string
	ImportMap       map[string]string
	Module          struct{ Main bool }
}

type importer func(path string) (*types.Package, error)

func (f importer) Import(path string) (*types.Package, error) { return f(path) }

func main() {
	if len(os.Args) < 3 {
		fmt.Fprintln(os.Stderr, "usage: crosscheck PACKAGE OS/ARCH...")
		os.Exit(2)
	}
	// Nearly all that is allocated stays in use, so collecting often gains nothing.
	debug.SetGCPercent(400)
	c := checker{positions: token.NewFileSet(), parsed: map[string]*ast.File{}}
	for _, platform := range os.Args[2:] {
		if platform == runtime.GOOS+"/"+runtime.GOARCH {
			continue
		}
		if err := c.check(os.Args[1], platform); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", platform, err)
			os.Exit(1)
		}
		fmt.Println(platform, "type-checks")
	}
}

type checker struct {
	positions *token.FileSet
	parsed    map[string]*ast.File
}

func (c checker) check(program, platform string) error {
	goos, goarch, _ := strings.Cut(platform, "/")
	list := exec.Command("go", "list", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap,Module", program)
	list.Env, list.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch), os.Stderr
	out, err := list.Output()
	if err != nil {
		return fmt.Errorf("go list: %w", err)
	}
	// Each package is listed after those that it imports.
	checked := map[string]*types.Package{"unsafe": types.Unsafe}
	for stream := json.NewDecoder(bytes.NewReader(out)); stream.More(); {
		var p listed
		if err := stream.Decode(&p); err != nil {
			return err
		}
		if checked[p.ImportPath] != nil {
			continue
		}
		files, err := c.parse(p)
		if err != nil {
			return err
		}
		var faults []error
		config := types.Config{
			IgnoreFuncBodies: !p.Module.Main,
			Sizes:            types.SizesFor("gc", goarch),
			Error:            func(err error) { faults = append(faults, err) },
			Importer:         importer(func(path string) (*types.Package, error) { return checked[cmp.Or(p.ImportMap[path], path)], nil }),
		}
		if checked[p.ImportPath], err = config.Check(p.ImportPath, c.positions, files, nil); err != nil {
			return errors.Join(faults...)
		}
	}
	return nil
}

func (c checker) parse(p listed) (files []*ast.File, err error) {
	for _, name := range p.GoFiles {
		path := filepath.Join(p.Dir, name)
		if c.parsed[path] == nil {
			if c.parsed[path], err = parser.ParseFile(c.positions, path, nil, parser.SkipObjectResolution); err != nil {
				return nil, err
			}
		}
		files = append(files, c.parsed[path])
	}
	return files, nil
}
