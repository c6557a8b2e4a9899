package process_test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/secretbus/secretbus/internal/testwait"
)

// Orphans come to exec as they would to PID 1, which a test cannot become
// without privileges.
func TestExecReapsOrphans(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	p := w.exec(`(sleep 1000 & echo $!); ` + service)
	orphan, err := strconv.Atoi(strings.Fields(p.Stdout())[0])
	testwait.Must(t, err)
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", orphan))
	testwait.Must(t, err)
	if !strings.Contains(string(status), fmt.Sprintf("PPid:\t%d\n", p.PID())) {
		t.Fatalf("exec did not adopt the orphan:\n%s", status)
	}

	testwait.Must(t, syscall.Kill(orphan, syscall.SIGKILL))
	testwait.Eventually(t, "the zombie to go", func() error {
		if syscall.Kill(orphan, 0) == nil {
			return fmt.Errorf("process %d is still there", orphan)
		}
		return nil
	})
	w.ends(p, fmt.Sprintf("%d start stop", orphan))
}

func TestTheCommandDoesNotOutliveAKilledExec(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	p := w.exec(`echo $$ start; exec sleep 1000`)
	p.Kill()
	testwait.Eventually(t, "the command to end", func() error {
		status, err := os.ReadFile("/proc/" + strings.Fields(p.Stdout())[0] + "/status")
		if err == nil && !strings.Contains(string(status), "State:\tZ") {
			return fmt.Errorf("it still runs:\n%s", status)
		}
		return nil
	})
}
