package testcluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Root returns the top folder of the checkout.
func Root() (string, error) {
	if stage := os.Getenv(StageVariable); stage != "" {
		return stage, nil
	}
	// With -trimpath the source's path is not absolute, and the other two have to do.
	_, source, _, _ := runtime.Caller(0)
	workingDir, _ := os.Getwd()
	executable, _ := os.Executable()
	for _, dir := range []string{source, workingDir, executable} {
		for ; filepath.IsAbs(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if _, err := os.Stat(filepath.Join(dir, "test", "testcluster", "checkout.go")); err == nil {
				return dir, nil
			}
		}
	}
	return "", errors.New("cannot find Berth's checkout; run this from inside it")
}

// Tool returns the path of a tool that hack/tool knows. progress, which may be nil, is told when
// the tool has to be fetched.
func Tool(ctx context.Context, name string, progress io.Writer) (string, error) {
	if stage := os.Getenv(StageVariable); stage != "" {
		return filepath.EvalSymlinks(stagedTool(stage, name))
	}
	root, err := Root()
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, filepath.Join(root, "hack", "tool"), name)
	cmd.Stderr = progress
	// SIGTERM lets the script remove what it has half fetched.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	path, err := output(cmd)
	return strings.TrimSpace(path), err
}

// BuildBerth returns the path of a berth binary: $BERTH_BINARY if that is set, else one that it
// builds into dir, with any further flags for go build.
func BuildBerth(ctx context.Context, dir string, flags ...string) (string, error) {
	if binary := os.Getenv("BERTH_BINARY"); binary != "" {
		return binary, nil
	}
	root, err := Root()
	if err != nil {
		return "", err
	}
	binary, err := filepath.Abs(filepath.Join(dir, "berth"))
	if err != nil {
		return "", err
	}
	args := slices.Concat([]string{"-C", root, "build", "-o", binary}, flags, []string{"./cmd/berth"})
	if _, err := output(exec.CommandContext(ctx, "go", args...)); err != nil {
		return "", err
	}
	return binary, nil
}

// output runs cmd and returns its standard output. An error carries the end of its standard error.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	if cmd.Stderr == nil {
		cmd.Stderr = &stderr
	} else {
		cmd.Stderr = io.MultiWriter(&stderr, cmd.Stderr)
	}
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w: %s", filepath.Base(cmd.Path), strings.Join(cmd.Args[1:], " "), err, lastLines(stderr.String(), 50))
	}
	return string(stdout), err
}
