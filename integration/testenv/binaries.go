package testenv

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// Root returns the checkout: the nearest directory, from the working directory
// up, that holds this package.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "integration", "testenv")); err == nil {
			return dir, nil
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", errors.New("run this from inside the secretbus checkout")
		}
		dir = parent
	}
}

// Tool returns the path of a program such as etcd or kubectl: the one in
// KUBEBUILDER_ASSETS, or else the one in the checkout's bin directory.
func Tool(name string) (string, error) {
	var dirs []string
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); assets != "" {
		dirs = append(dirs, assets)
	}
	if root, err := Root(); err == nil {
		dirs = append(dirs, filepath.Join(root, "bin"))
	}
	for _, dir := range dirs {
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", fmt.Errorf("%s is not in %q: run `make tools`, or set KUBEBUILDER_ASSETS", name, dirs)
}

// Binary returns the path of secretbus: SECRETBUS_TEST_BINARY, or else a build
// of the checkout, made once, with the race detector if the caller has it.
func Binary() (string, error) { return binary() }

var binary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("SECRETBUS_TEST_BINARY"); path != "" {
		return filepath.Abs(path)
	}
	return Build("./cmd/secretbus")
})

// Build compiles a main package, named relative to the checkout, and returns
// the program's path. The program is removed when this process ends.
func Build(pkg string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	if err := touchSources(root); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "secretbus-build-")
	if err != nil {
		return "", err
	}
	if _, err := atExit(`rm -rf "$1"`, dir); err != nil {
		return "", err
	}
	path := filepath.Join(dir, filepath.Base(pkg))
	build := exec.Command("go", "build", fmt.Sprintf("-race=%t", raceEnabled), "-ldflags=-w", "-o", path, pkg)
	build.Dir = root
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", pkg, err, out)
	}
	return path, nil
}

// touchSources lists the checkout's directories. `go test` keys its cache on
// what a test has opened, and would otherwise repeat an old pass after an edit
// to code that only the child process runs.
func touchSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != root && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
}
