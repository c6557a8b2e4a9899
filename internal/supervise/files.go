package supervise

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/rs/zerolog"
)

// maxDepth ends a walk through a loop of links.
const maxDepth = 8

// digest stands for the content of some files. It is an unkeyed hash of secret
// values, so it must never be logged.
type digest [sha256.Size]byte

// checkPaths refuses a path in which no change could ever be seen.
func checkPaths(paths []string, log zerolog.Logger) error {
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case path == "":
			return errors.New("--wait-file is empty; give the path of a mounted file or directory")
		case errors.Is(err, fs.ErrNotExist):
			log.Warn().Str("path", path).Msg("the file to wait for does not exist yet")
			continue
		case err != nil:
			return fmt.Errorf("--wait-file: %w", err)
		case !info.IsDir() && !info.Mode().IsRegular():
			return fmt.Errorf("--wait-file: %s is neither a regular file nor a directory", path)
		}
		f, err := os.Open(path)
		if err != nil {
			return fmt.Errorf("--wait-file: %w", err)
		}
		_ = f.Close()
	}
	return nil
}

// digestOf reads the files afresh through their links, since the kubelet swaps
// a link and never writes to a file. What cannot be read counts as missing.
func digestOf(paths []string) digest {
	all := sha256.New()
	for _, path := range paths {
		addPath(all, path, maxDepth)
	}
	return digest(all.Sum(nil))
}

// settledDigest is digestOf, read again if a swap may have torn it.
func settledDigest(paths []string) digest {
	last := digestOf(paths)
	for range 5 {
		next := digestOf(paths)
		if next == last {
			break
		}
		last = next
	}
	return last
}

func addPath(all io.Writer, path string, depth int) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case info.Mode().IsRegular():
		if sum, err := hashFile(path); err == nil {
			_, _ = fmt.Fprintf(all, "%q %x\n", path, sum)
		}
	case info.IsDir() && depth > 0:
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			// The kubelet's own entries get new names with every swap.
			if !strings.HasPrefix(entry.Name(), "..") {
				addPath(all, filepath.Join(path, entry.Name()), depth-1)
			}
		}
	}
}

func hashFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	h := sha256.New()
	_, err = io.Copy(h, f)
	return h.Sum(nil), err
}
