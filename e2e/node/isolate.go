package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-dev/berth/test/testcluster"
)

// The user and group IDs inside are these of the host. They have no rights there, so the kubelet
// cannot set the host's sysctls or cgroups. The range is above those that useradd and systemd give out.
const (
	firstHostID = 1_900_000_000
	idCount     = 65536
)

var errNeedsRoot = errors.New("these tests need Linux and root, to run a kubelet in namespaces of its own")

// IsIsolated reports whether this is the process that Isolate has started.
func IsIsolated() bool {
	mapping, err := os.ReadFile("/proc/self/uid_map")
	isMapped := slices.Equal(strings.Fields(string(mapping)), []string{"0", strconv.Itoa(firstHostID), strconv.Itoa(idCount)})
	return err == nil && isMapped && os.Getpid() == 1
}

// Isolate runs this program again, with the same arguments, in new user, network, mount, PID, IPC
// and UTS namespaces, and waits for it. Whatever it has started or mounted goes when it ends.
// It can use the node's own tools of hack/tool, and those named here.
func Isolate(ctx context.Context, progress io.Writer, tools ...string) error {
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		return errNeedsRoot
	}
	stage, err := os.MkdirTemp("", "berth-pods-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	if err := fillStage(ctx, stage, progress, tools); err != nil {
		return err
	}
	logs, err := os.MkdirTemp("", "berth-pods-logs-")
	if err != nil {
		return err
	}
	if err := runIsolated(ctx, stage, logs); err != nil {
		return fmt.Errorf("%w; the logs are in %s", err, logs)
	}
	return os.RemoveAll(logs)
}

// Logs is the folder for an isolated process's logs. It is kept if the process fails.
func Logs() string { return os.Getenv(logsVariable) }

const logsVariable = "BERTH_LOGS"

// staged is the path of something that fillStage has made.
func staged(name string) string { return filepath.Join(os.Getenv(testcluster.StageVariable), name) }

// BerthBinary is the path of the program in Berth's image, for a test that runs a command.
func BerthBinary() string { return staged("berth") }

// fillStage gathers what the isolated process needs, since its user cannot read root's folders.
func fillStage(ctx context.Context, stage string, progress io.Writer, tools []string) error {
	letOthersRead()
	if err := testcluster.Stage(ctx, stage, progress, slices.Concat(tools, networkTools, []string{"kubelet", "kube-scheduler", runtimeTool})...); err != nil {
		return err
	}
	root, err := testcluster.Root()
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return errors.Join(
		buildStatic(ctx, root, "./cmd/berth", filepath.Join(stage, "berth")),
		buildStatic(ctx, filepath.Join(root, "e2e"), "./node/idle", filepath.Join(stage, "idle")),
		buildStatic(ctx, filepath.Join(root, "hack", "image"), ".", filepath.Join(stage, "image")),
		os.CopyFS(filepath.Join(stage, "hack"), os.DirFS(filepath.Join(root, "hack"))),
		os.CopyFS(filepath.Join(stage, "docs"), os.DirFS(filepath.Join(root, "docs"))),
		testcluster.CopyProgram(self, filepath.Join(stage, "test")),
	)
}

// buildStatic builds a program as make push does.
func buildStatic(ctx context.Context, module, program, target string) error {
	cmd := exec.CommandContext(ctx, "go", "-C", module, "build", "-trimpath", "-ldflags=-s -w", "-o", target, program)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build %s: %w: %s", program, err, output)
	}
	return nil
}

func runIsolated(ctx context.Context, stage, logs string) error {
	if err := errors.Join(os.Chown(stage, firstHostID, firstHostID), os.Chown(logs, firstHostID, firstHostID)); err != nil {
		return err
	}
	// The file with which go test caches a result is in a folder that only root can write.
	args := slices.DeleteFunc(slices.Clone(os.Args[1:]), func(arg string) bool { return strings.HasPrefix(arg, "-test.testlogfile=") })
	cmd := exec.CommandContext(ctx, filepath.Join(stage, "test"), args...)
	cmd.Dir = stage
	cmd.Env = []string{
		"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
		"HOME=" + stage, "TMPDIR=" + stage, testcluster.StageVariable + "=" + stage, logsVariable + "=" + logs,
	}
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = newNamespaces()
	// Linux sends the parent-death signal when the starting thread ends, so hold on to it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return cmd.Run()
}
