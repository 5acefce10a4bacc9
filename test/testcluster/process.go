package testcluster

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// stopTimeout is the time that a Pod gets by default between SIGTERM and SIGKILL.
const stopTimeout = 30 * time.Second

// ProcessOptions describes a child process.
type ProcessOptions struct {
	Path string
	Args []string
	// Env is added to the parent's environment, from which every way to a real cluster is removed.
	Env []string
	// LogFile is appended to with both output streams. It is required.
	LogFile string
}

// Process is a child process. On Linux it dies with its parent.
type Process struct {
	cmd       *exec.Cmd
	logFile   string
	logOffset int64
	done      chan struct{}
	exit      error // Set before done is closed.
}

// StartProcess starts a program and does not wait for it.
func StartProcess(options ProcessOptions) (*Process, error) {
	log, err := os.OpenFile(options.LogFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open the log of %s: %w", options.Path, err)
	}
	defer log.Close()
	earlier, err := log.Stat()
	if err != nil {
		return nil, err
	}

	cmd := exec.Command(options.Path, options.Args...)
	cmd.Env = append(isolatedEnvironment(), options.Env...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = childAttributes()
	p := &Process{cmd: cmd, logFile: options.LogFile, logOffset: earlier.Size(), done: make(chan struct{})}

	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the starting thread ends, so hold on to it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.exit = cmd.Wait()
			close(p.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// Pid returns the process's ID.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Signal sends a signal to the process.
func (p *Process) Signal(signal os.Signal) error { return p.cmd.Process.Signal(signal) }

// Done is closed once the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Stop sends SIGTERM, and SIGKILL if that goes unheeded. It reports any end but exit status 0,
// also an earlier one; errors.As finds the *exec.ExitError.
func (p *Process) Stop() error {
	name := filepath.Base(p.cmd.Path)
	if err := p.Signal(syscall.SIGTERM); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return fmt.Errorf("stop %s: %w", name, err)
	}
	select {
	case <-p.done:
	case <-time.After(stopTimeout):
		p.Kill()
		return fmt.Errorf("%s still ran %s after SIGTERM and was killed", name, stopTimeout)
	}
	if p.exit != nil {
		return fmt.Errorf("%s: %w", name, p.exit)
	}
	return nil
}

// Kill sends SIGKILL and waits until the process has ended.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // Fails only if it has ended already.
	<-p.done
}

// Output returns what has been written to the log file since the process started.
func (p *Process) Output() string {
	content, err := os.ReadFile(p.logFile)
	if err != nil {
		return fmt.Sprintf("(no output: %v)", err)
	}
	return string(content[min(p.logOffset, int64(len(content))):])
}

func isolatedEnvironment() []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "KUBECONFIG=") || strings.HasPrefix(entry, "KUBERNETES_SERVICE_")
	})
	// With no KUBECONFIG at all, a client would fall back on ~/.kube/config.
	return append(env, "KUBECONFIG="+os.DevNull)
}

func lastLines(text string, count int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "\n")
}
