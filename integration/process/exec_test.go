package process_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/testproxy"
	"github.com/secretbus/secretbus/internal/testwait"
)

// idle ends a script: it waits, and lets traps run at once.
const idle = `; while :; do sleep 1000 & wait $!; done 2>/dev/null`

// service says when it starts and stops.
const service = `trap 'echo stop; exit 0' TERM; echo start` + idle

func (w *world) execArgs(script string, flags ...string) []string {
	return slices.Concat([]string{"exec", "--secret", w.Name + "/db"}, flags, []string{"--", "sh", "-c", script})
}

// exec returns once the script has printed "start".
func (w *world) exec(script string, flags ...string) *testenv.Process {
	w.t.Helper()
	// Long enough for a loaded machine, yet it ends a sleep that began just after TERM.
	p := w.shell.Start(w.execArgs(script, append([]string{"--grace", "30s"}, flags...)...)...)
	w.t.Cleanup(func() {
		p.Signal(syscall.SIGTERM)
		w.shell.Wait(p)
	})
	awaitText(w.t, p.Stdout, "start", 1)
	return p
}

// ends sends TERM, and checks all that the script has printed.
func (w *world) ends(p *testenv.Process, want string) {
	w.t.Helper()
	w.shell.Stop(p)
	if got := strings.Join(strings.Fields(p.Stdout()), " "); got != want {
		w.t.Fatalf("the command printed %q, want %q", got, want)
	}
}

func TestExecRestartsOnEachChangeOfItsSecretsAndKeys(t *testing.T) {
	t.Parallel()
	w := newWorldWithDB(t)
	w.loggedWrite(w.setPassword("history"))
	p := w.exec(service, "--secret", w.Name+"/other", "--key", "password")

	w.label(map[string]string{"team": "a"})
	w.loggedWrite(w.UpdateSecret("db", testenv.Data{"user": "renamed", "password": "history"}).ResourceVersion)
	changed := w.loggedWrite(w.setPassword("two"))
	awaitText(t, p.Stderr, changed.ID, 1)
	awaitText(t, p.Stdout, "start", 2)
	w.CreateSecret("other", testenv.Data{"password": "x"})
	awaitText(t, p.Stdout, "start", 3)
	w.ends(p, "start stop start stop start stop")
}

func TestExecKillsTheWholeGroupBeforeItStartsAgain(t *testing.T) {
	t.Parallel()
	w := newWorldWithDB(t)
	// The leader goes at TERM, and leaves a worker that ignores it.
	p := w.exec(`
		if [ -f worker ] && kill -0 "$(cat worker)" 2>/dev/null; then echo overlap; fi
		trap '' TERM; sleep 1000 & echo $! >worker
		trap 'exit 0' TERM; echo start`+idle, "--grace", "300ms")
	w.setPassword("two")
	awaitText(t, p.Stdout, "start", 2)
	awaitText(t, p.Stderr, "killing the command", 1)
	w.ends(p, "start start")
}

// slowToStop goes on after TERM until the file "go" is there.
const slowToStop = `trap 'echo stopping; until [ -f go ]; do sleep 0.1; done; exit 0' TERM; echo start` + idle

func TestExecDoesNotStartAgainOnceAskedToStop(t *testing.T) {
	t.Parallel()
	w := newWorldWithDB(t)
	p := w.exec(`trap 'echo interrupted' INT; `+slowToStop, "--grace", "10m")
	w.setPassword("two")
	awaitText(t, p.Stdout, "stopping", 1)
	p.Signal(syscall.SIGINT)
	awaitText(t, p.Stdout, "interrupted", 1)
	w.shell.WriteFile("go", "")
	if r := w.shell.Wait(p); strings.Count(r.Stdout, "start") != 1 {
		t.Fatalf("got %+v", r)
	}
}

func TestExecSignalsTheGroupInsteadOfRestarting(t *testing.T) {
	t.Parallel()
	w := newWorldWithDB(t)
	p := w.exec(`trap : HUP; trap 'wait; exit 0' TERM; (trap 'echo reload' HUP; `+service+`) & while :; do wait; done`, "--signal", "HUP")
	for i := range 2 {
		w.setPassword(fmt.Sprint(i))
		awaitText(t, p.Stdout, "reload", i+1)
	}
	w.ends(p, "start reload reload stop")
}

func TestExecExitsAndNeverAsASuccess(t *testing.T) {
	t.Parallel()
	w := newWorldWithDB(t)
	clean, failing := w.exec(service, "--exit"), w.exec(`trap 'exit 7' TERM; echo start`+idle, "--exit")
	w.setPassword("two")
	if r := w.shell.Wait(clean); r.Code != 143 || r.Stdout != "start\nstop\n" {
		t.Errorf("got %+v", r)
	}
	if r := w.shell.Wait(failing); r.Code != 7 {
		t.Errorf("got %+v", r)
	}
}

func TestExecRunsWhileNATSIsAwayAndCatchesUp(t *testing.T) {
	t.Parallel()
	w := newWorldWithDB(t)
	w.loggedWrite(w.setPassword("history"))
	proxy := testproxy.New(t, w.nats.Addr())
	proxy.Refuse()
	p := w.exec(service, "--nats", "nats://"+proxy.Addr())

	missed := w.loggedWrite(w.setPassword("two"))
	testwait.Must(t, proxy.Heal())
	awaitText(t, p.Stdout, "start", 2)
	awaitText(t, p.Stderr, missed.ID, 1)

	proxy.Refuse()
	w.loggedWrite(w.setPassword("three"))
	testwait.Must(t, proxy.Heal())
	awaitText(t, p.Stdout, "start", 3)
	w.ends(p, "start stop start stop start stop")
}

func TestExecForwardsSignals(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	p := w.exec(`for s in INT QUIT USR1 USR2 WINCH; do trap "echo $s" $s; done; ` + service)
	for i, sig := range []syscall.Signal{syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH, syscall.SIGINT, syscall.SIGQUIT} {
		p.Signal(sig)
		awaitText(t, p.Stdout, "\n", i+2)
	}
	w.ends(p, "start USR1 USR2 WINCH INT QUIT stop")
}

func TestExecPassesInputOutputAndExitCodesThrough(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	if r := w.shell.RunWithInput("in", w.execArgs("cat; exit 42")...); r.Code != 42 || r.Stdout != "in" {
		t.Errorf("got %+v", r)
	}
	notExecutable := w.shell.WriteFile("plain", "")
	for code, command := range map[int][]string{
		0:   {"sh", "-c", "true"}, // without "--", the command's flags are still its own
		137: {"--", "sh", "-c", "kill -KILL $$"},
		126: {"--", notExecutable},
		127: {"--", "no-such-command"},
	} {
		if r := w.shell.Run(append([]string{"exec", "--secret", "a/b"}, command...)...); r.Code != code {
			t.Errorf("%v: got %+v, want code %d", command, r, code)
		}
	}
}

func TestExecLeavesNothingBehindWhenTheCommandEnds(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	pid, err := strconv.Atoi(strings.TrimSpace(w.shell.Output(w.execArgs("sleep 1000 & echo $!")...)))
	testwait.Must(t, err)
	if syscall.Kill(pid, 0) == nil {
		t.Fatalf("process %d still runs", pid)
	}
}

func TestExecRefusesBadInputBeforeItStartsAnything(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for says, args := range map[string]string{
		"--secret":            "-- echo ran",
		"NS/NAME":             "--secret db -- echo ran",
		"is not the name":     "--secret a/* -- echo ran",
		"no command":          "--secret a/b",
		"is not a signal":     "--secret a/b --signal RELOAD -- echo ran",
		"--signal and --exit": "--secret a/b --signal HUP --exit -- echo ran",
		"--grace":             "--secret a/b --grace -1s -- echo ran",
		"regular file":        "--secret a/b --wait-file /dev/null -- echo ran",
	} {
		r := w.shell.Run(append([]string{"exec"}, strings.Fields(args)...)...)
		if r.Code == 0 || r.Stdout != "" || !strings.Contains(r.Stderr, says) {
			t.Errorf("%s: got %+v, want a refusal with %q", args, r, says)
		}
	}
}
