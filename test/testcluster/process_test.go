package testcluster

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestProcessCannotReachTheUsersClusterAndReportsItsExit(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "production"))
	t.Setenv("KUBERNETES_SERVICE_HOST", loopback)
	p, err := StartProcess(ProcessOptions{
		Path:    "sh",
		Args:    []string{"-c", `echo "$KUBECONFIG,$KUBERNETES_SERVICE_HOST,$EXTRA"; exit 3`},
		Env:     []string{"EXTRA=added"},
		LogFile: filepath.Join(t.TempDir(), "log"),
	})
	must(t, err)
	<-p.Done()

	if got, want := p.Output(), os.DevNull+",,added\n"; got != want {
		t.Errorf("output: got %q, want %q", got, want)
	}
	var exit *exec.ExitError
	if err := p.Stop(); !errors.As(err, &exit) || exit.ExitCode() != 3 {
		t.Errorf("Stop: got %v, want exit status 3", err)
	}
}
