// Package logincommand gives tests a stand-in for a login command such as argocd-k8s-auth.
//
// Berth lets few arguments and variables through, so the program takes its orders from a
// file beside itself, and notes each run in another.
package logincommand

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// The files beside the program.
const (
	BehaviourFile = "behaviour.json"
	RunsFile      = "runs.jsonl"
)

// Behaviour is what the program does.
type Behaviour struct {
	// Token is printed in an ExecCredential, which expires after Lifetime unless that is zero.
	Token    string
	Lifetime time.Duration
	// Stdout is printed in place of the ExecCredential.
	Stdout   string
	Stderr   string
	ExitCode int
	// Hang makes the program wait until it is given a Behaviour without Hang.
	Hang bool
	// Child makes it start a process that keeps its output open.
	Child bool
}

// Run is the program's note of one run.
type Run struct {
	Args     []string
	Env      Environment
	PID      int
	ChildPID int
}

// Environment lists variables as NAME=value.
type Environment []string

// GomegaString leaves the values out of a failure's message, since they can be the developer's own cloud keys.
func (e Environment) GomegaString() string {
	names := make([]string, len(e))
	for i, variable := range e {
		names[i], _, _ = strings.Cut(variable, "=")
	}
	return strings.Join(names, " ")
}

// Command is one copy of the program.
type Command struct {
	// Path is what --cluster-commands should map a name to.
	Path string
	t    testing.TB
}

// Install builds the program in a directory that goes with the test.
func Install(t testing.TB, behaviour Behaviour) *Command {
	t.Helper()
	command := &Command{Path: filepath.Join(t.TempDir(), "stand-in"), t: t}
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", command.Path, "github.com/berth-dev/berth/test/logincommand/program")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build the login command: %v\n%s", err, output)
	}
	command.Set(behaviour)
	return command
}

// Set changes what later runs do, and a run that hangs.
func (c *Command) Set(behaviour Behaviour) {
	c.t.Helper()
	text, err := json.Marshal(behaviour)
	c.check(err)
	// The rename keeps the program from reading half of the file.
	c.check(os.WriteFile(c.file("next"), text, 0o600))
	c.check(os.Rename(c.file("next"), c.file(BehaviourFile)))
}

// Runs lists the runs that have started.
func (c *Command) Runs() []Run {
	c.t.Helper()
	text, err := os.ReadFile(c.file(RunsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	c.check(err)
	var runs []Run
	for line := range bytes.Lines(text) {
		if bytes.HasSuffix(line, []byte("\n")) {
			var run Run
			c.check(json.Unmarshal(line, &run))
			runs = append(runs, run)
		}
	}
	return runs
}

// Alive says whether the run's process or its child is still running.
func (r Run) Alive() bool { return alive(r.PID) || (r.ChildPID != 0 && alive(r.ChildPID)) }

// alive takes a zombie for dead, since a container may have no process that reaps orphans.
func alive(pid int) bool {
	if stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat"); err == nil {
		return !strings.Contains(string(stat), ") Z ")
	}
	// The process is gone, or the system has no /proc.
	return syscall.Kill(pid, 0) == nil
}

func (c *Command) file(name string) string { return filepath.Join(filepath.Dir(c.Path), name) }

func (c *Command) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("login command: %v", err)
	}
}
