package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/berth-dev/berth/test/testcluster"
)

const application = `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: pr-42
  namespace: argocd
  labels: {berth.dev/managed: "true"}
spec:
  project: default
  destination: {server: https://kubernetes.default.svc, namespace: pr-42}
  source: {repoURL: https://git.example.com/shop.git, path: deploy}
`

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: pr-42}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: web, image: registry.example.com/shop, resources: {requests: {cpu: 500m, memory: 1Gi}}}
`

// tour shows each command and what the cluster answers. After a step has failed, the rest do nothing.
type tour struct {
	cluster *testcluster.Cluster
	binary  string
	err     error
}

func (t *tour) run(ctx context.Context) error {
	t.heading("1. Share a Secret")
	t.kubectl(ctx, "", "-n berth-system create secret generic registry --from-literal=token=first")
	t.kubectl(ctx, "", "-n berth-system label secret registry berth.dev/share=true")

	t.heading("2. Open a preview: its namespace appears, with the Secret in it")
	t.kubectl(ctx, application, "apply -f -")
	t.waitForOutput(ctx, "registry", "-n pr-42 get secrets")
	t.waitForOutput(ctx, "berth.dev/teardown", "-n argocd get application pr-42 -o jsonpath={.metadata.finalizers}")
	t.berth(ctx, "explain pr-42")

	t.heading("3. Rotate the Secret: the copy follows")
	t.kubectl(ctx, "", `-n berth-system patch secret registry -p {"stringData":{"token":"second"}}`)
	t.waitForOutput(ctx, "second", "-n pr-42 get secret registry -o go-template={{.data.token|base64decode}}")

	t.heading("4. Leave it idle: it sleeps, and berth wake brings its Pod back. No node runs that Pod here")
	t.kubectl(ctx, deployment, "apply -f -")
	t.waitForOutput(ctx, "web-", "-n pr-42 get pods")
	t.kubectl(ctx, "", "-n argocd annotate application pr-42 berth.dev/sleep-after=1s")
	t.waitForOutput(ctx, "0/0", "-n pr-42 get resourcequota berth-sleep")
	t.berth(ctx, "wake pr-42 --for 1h")
	t.waitForOutput(ctx, "web-", "-n pr-42 get pods")
	t.waitForOutput(ctx, "Woken", "-n argocd get events -o custom-columns=REASON:.reason,MESSAGE:.message")

	t.heading("5. Close the preview: the Application waits until its namespace is gone")
	t.kubectl(ctx, "", "-n argocd delete application pr-42 --timeout=2m")
	namespaces := t.kubectl(ctx, "", "get namespaces")
	if t.err == nil && strings.Contains(namespaces, "pr-42") {
		return errors.New("namespace pr-42 has outlived its Application")
	}
	t.waitForOutput(ctx, "NamespaceDeleted", "-n argocd get events --field-selector reason=NamespaceDeleted -o custom-columns=REASON:.reason,MESSAGE:.message")

	t.heading("6. The API server's audit log has the deletions in order")
	t.checkAuditLog("delete secrets registry", "delete namespaces pr-42", "patch applications pr-42")
	return t.err
}

func (t *tour) heading(text string) {
	if t.err == nil {
		fmt.Printf("\n== %s\n", text)
	}
}

// kubectl runs and shows one command. args is split at spaces, so no argument may contain one.
func (t *tour) kubectl(ctx context.Context, stdin, args string) (output string) {
	if t.err == nil {
		output, t.err = t.cluster.KubectlInput(ctx, stdin, strings.Fields(args)...)
		show("kubectl "+args, stdin+output)
	}
	return output
}

// waitForOutput repeats a kubectl command until its output contains a word.
func (t *tour) waitForOutput(ctx context.Context, word, args string) {
	if t.err != nil {
		return
	}
	var output string
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		output, _ = t.cluster.Kubectl(ctx, strings.Fields(args)...)
		return strings.Contains(output, word), nil
	})
	show("kubectl "+args, output)
	if err != nil {
		t.err = fmt.Errorf("gave up waiting for %q: %w", word, err)
	}
}

func (t *tour) berth(ctx context.Context, args string) {
	if t.err == nil {
		var output []byte
		cmd := exec.CommandContext(ctx, t.binary, append(strings.Fields(args), "--kubeconfig", t.cluster.Admin.Kubeconfig)...)
		output, t.err = cmd.CombinedOutput()
		show("berth "+args, string(output))
	}
}

// checkAuditLog prints Berth's writes, and checks that they end with the wanted ones.
func (t *tour) checkAuditLog(want ...string) {
	if t.err != nil {
		return
	}
	var requests []testcluster.Request
	requests, t.err = t.cluster.Audit()
	var writes []string
	for _, r := range requests {
		if r.IsWrite() && r.Code < 300 && r.Resource != "events" && r.Resource != "leases" {
			writes = append(writes, r.Verb+" "+r.Resource+" "+r.Name)
			fmt.Printf("%s  %s\n", r.Time.Format("15:04:05.000"), writes[len(writes)-1])
		}
	}
	tail := writes[max(0, len(writes)-len(want)):]
	if t.err == nil && !slices.Equal(tail, want) {
		t.err = fmt.Errorf("the writes do not end in %q", want)
	}
}

// show prints a command, quoted for a shell, and its output.
func show(command, output string) {
	words := strings.Fields(command)
	for i, word := range words {
		if strings.ContainsAny(word, "{|") {
			words[i] = "'" + word + "'"
		}
	}
	fmt.Printf("\n$ %s\n%s\n", strings.Join(words, " "), strings.TrimRight(output, "\n"))
}
