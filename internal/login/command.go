package login

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"
	"unicode"

	clientauthv1 "k8s.io/client-go/pkg/apis/clientauthentication/v1"
)

const (
	commandTimeout = 10 * time.Second
	// pipeTimeout is how long a child of the command may keep its output open after it has ended.
	pipeTimeout    = time.Second
	maxOutputBytes = 64 << 10
)

var (
	// With no cloud identity, or a refused role, Argo CD's program tries again in silence for a minute.
	errTimedOut      = fmt.Errorf("did not finish within %s, and was killed", commandTimeout)
	errTooMuchOutput = fmt.Errorf("printed more than %d KiB, and was killed", maxOutputBytes>>10)
)

// CommandError says that a login command gave no token. The cluster itself has not been tried.
type CommandError struct{ Err error }

func (e *CommandError) Error() string { return e.Err.Error() }
func (e *CommandError) Unwrap() error { return e.Err }

// command is a login command that permitCommand has accepted. Berth runs it itself, since
// client-go would give it no deadline, all of Berth's environment, and Berth's log for its stderr.
type command struct {
	name string
	path string
	args []string
	env  []string
}

func (c command) run(ctx context.Context) (token, error) {
	output, err := c.output(ctx)
	if errors.Is(err, errTimedOut) || errors.As(err, new(*exec.ExitError)) {
		return token{}, fmt.Errorf("the login command %s %w; check the cloud identity of Berth's own Pod. "+
			"To see its messages, which Berth discards, run %s with the Secret's arguments by kubectl exec in that Pod", c.name, err, c.path)
	}
	if err != nil {
		return token{}, fmt.Errorf("the login command %s %w", c.name, err)
	}
	// The fields of v1beta1 are the same. The decoder's error would quote the output.
	var credential clientauthv1.ExecCredential
	if json.Unmarshal(output, &credential) != nil || credential.Kind != "ExecCredential" || credential.Status == nil {
		return token{}, fmt.Errorf("the login command %s did not print an ExecCredential", c.name)
	}
	status := credential.Status
	if status.Token == "" || strings.ContainsFunc(status.Token, unicode.IsControl) {
		return token{}, fmt.Errorf("the login command %s printed no usable token; Berth takes no client certificate from a command", c.name)
	}
	printed := token{value: status.Token}
	if status.ExpirationTimestamp != nil {
		printed.expiry = status.ExpirationTimestamp.Time
	}
	return printed, nil
}

// output runs the command, with stderr discarded. An error is worded to follow the command's name.
func (c command) output(ctx context.Context) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, commandTimeout, errTimedOut)
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)

	stdout := &boundedOutput{abort: abort}
	process := exec.CommandContext(ctx, c.path, c.args...)
	// Argo CD's one binary picks its program by the name that it is called under.
	process.Args[0] = c.name
	process.Env, process.Stdout, process.WaitDelay = c.env, stdout, pipeTimeout
	// In a process group of its own, the command can be killed together with its children.
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	killGroup := func() error { return syscall.Kill(-process.Process.Pid, syscall.SIGKILL) }
	process.Cancel = killGroup

	if err := process.Start(); err != nil {
		return nil, fmt.Errorf("could not start (%w); check its path in --cluster-commands", err)
	}
	err := process.Wait()
	_ = killGroup() // It fails when no child is left, as is usual.
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return nil, fmt.Errorf("failed (%w)", err)
	}
	return stdout.bytes, nil
}

// boundedOutput collects a command's output, and aborts the command when there is too much.
type boundedOutput struct {
	bytes []byte
	abort context.CancelCauseFunc
}

func (o *boundedOutput) Write(more []byte) (int, error) {
	if len(o.bytes)+len(more) > maxOutputBytes {
		o.abort(errTooMuchOutput)
		return 0, errTooMuchOutput
	}
	o.bytes = append(o.bytes, more...)
	return len(more), nil
}
