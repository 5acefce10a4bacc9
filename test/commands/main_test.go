// Package commands_test runs the commands of the built binary against real API servers.
package commands_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/test/kit"
)

const (
	finalizer          = "berth.dev/teardown"
	generatedFinalizer = "post-delete-finalizer.argocd.argoproj.io/berth"
	resourcesFinalizer = "resources-finalizer.argocd.argoproj.io"
	// canary is the value of the sources. No output of any command may hold it.
	canary = "c4nary-v4lue-of-a-secret"
)

// running is for the tests that need neither the whole cluster nor a controller at rest.
var running = kit.Share(kit.Argo3)

func TestMain(m *testing.M) { kit.Main(m) }

// result is how a command ended.
type result struct {
	stdout, stderr string
	code           int
}

// command has only the environment that it is given, so it can find no other cluster.
func command(t testing.TB, path string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), kit.Patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = []string{"HOME=" + t.TempDir(), "GORACE=atexit_sleep_ms=0"}
	return cmd
}

func finish(t testing.TB, cmd *exec.Cmd) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	r := result{stdout: stdout.String(), stderr: stderr.String(), code: cmd.ProcessState.ExitCode()}
	for _, banned := range []string{canary, base64.StdEncoding.EncodeToString([]byte(canary)), "\x1b", "\u009b", "\u202e"} {
		if strings.Contains(r.stdout+r.stderr, banned) {
			t.Errorf("%v printed %q:\n%q", cmd.Args, banned, r.stdout+r.stderr)
		}
	}
	return r
}

// berth runs a command as the administrator. A later --kubeconfig takes the place of theirs.
func berth(k *kit.Kit, args ...string) result {
	k.T.Helper()
	return finish(k.T, command(k.T, kit.Binary(), slices.Concat([]string{"--kubeconfig=" + k.Admin.Kubeconfig}, args)...))
}

// piped is berth with standard input.
func piped(k *kit.Kit, input string, args ...string) result {
	k.T.Helper()
	cmd := command(k.T, kit.Binary(), slices.Concat([]string{"--kubeconfig=" + k.Admin.Kubeconfig}, args)...)
	cmd.Stdin = strings.NewReader(input)
	return finish(k.T, cmd)
}

// volume creates a PersistentVolumeClaim named data, with annotations in YAML's flow style.
func volume(k *kit.Kit, namespace, size, annotations string) {
	k.T.Helper()
	k.Apply(`
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: ` + namespace + `, annotations: {` + annotations + `}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: ` + size + `}}}`)
}

// table is the output of a command that must end with a code, and with nothing on stderr.
func table(k *kit.Kit, code int, args ...string) string {
	k.T.Helper()
	r := berth(k, args...)
	k.Expect(r.stderr).To(BeEmpty())
	k.Expect(r.code).To(Equal(code), r.stdout)
	k.T.Logf("berth %s\n%s", strings.Join(args, " "), r.stdout)
	return r.stdout
}

// ask runs a command with -o json, and returns the report and the exit code.
func ask[R any](k *kit.Kit, args ...string) (report R, code int) {
	k.T.Helper()
	r := berth(k, append(args, "-o", "json")...)
	k.Expect(r.code).To(BeNumerically("<", 2), r.stderr)
	k.Expect(r.stdout).NotTo(ContainSubstring(": null"))
	k.Must(json.Unmarshal([]byte(r.stdout), &report))
	return report, r.code
}

// row matches a line of a table whose cells begin with the given patterns.
func row(cells ...string) OmegaMatcher {
	return MatchRegexp(`(?m)^` + strings.Join(cells, ` {3,}`))
}

func expectError(g Gomega, r result, words ...string) {
	g.Expect(r.stderr).To(MatchRegexp(`\Aerror: [^\n]+\n\z`))
	g.Expect(r.stdout).To(BeEmpty())
	g.Expect(r.code).To(Equal(2))
	for _, word := range words {
		g.Expect(r.stderr).To(ContainSubstring(word))
	}
}

// share creates a labelled source that holds the canary.
func share(k *kit.Kit, name string, annotations ...string) *corev1.Secret {
	k.T.Helper()
	secret := kit.SecretNamed("berth-system", name)
	secret.Labels, secret.Annotations, secret.StringData = kit.Pairs("berth.dev/share=true"), kit.Pairs(annotations...), kit.Pairs("token="+canary)
	k.Create(secret)
	return secret
}

func awaitCopy(k *kit.Kit, namespace, name string) {
	k.T.Helper()
	k.AwaitData(namespace, name, "token="+canary)
}

func kubectl(k *kit.Kit, args ...string) string {
	k.T.Helper()
	output, err := k.Kubectl(k.Ctx, args...)
	k.Must(err)
	return output
}

func deployment() *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "berth-system", Name: "berth"}}
}

func setArgs(k *kit.Kit, args ...string) {
	k.T.Helper()
	d := deployment()
	k.Change(d, func() { d.Spec.Template.Spec.Containers[0].Args = args })
}
