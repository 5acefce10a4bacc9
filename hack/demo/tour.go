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

// tour shows each command and what the cluster answers. After a step has failed, the rest do nothing.
type tour struct {
	cluster *testcluster.Cluster
	binary  string
	err     error
}

func (t *tour) walk(ctx context.Context) error {
	t.heading("1. Share a Secret")
	t.do(ctx, "", "-n berth-system create secret generic registry --from-literal=token=first")
	t.do(ctx, "", "-n berth-system label secret registry berth.dev/share=true")

	t.heading("2. Open a preview: its namespace appears, with the Secret in it")
	t.do(ctx, application, "apply -f -")
	t.await(ctx, "registry", "-n pr-42 get secrets")
	t.await(ctx, "berth.dev/teardown", "-n argocd get application pr-42 -o jsonpath={.metadata.finalizers}")
	t.explain(ctx, "pr-42")

	t.heading("3. Rotate the Secret: the copy follows")
	t.do(ctx, "", `-n berth-system patch secret registry -p {"stringData":{"token":"second"}}`)
	t.await(ctx, "second", "-n pr-42 get secret registry -o go-template={{.data.token|base64decode}}")

	t.heading("4. Close the preview: the Application waits until its namespace is gone")
	t.do(ctx, "", "-n argocd delete application pr-42 --timeout=2m")
	if left := t.do(ctx, "", "get namespaces"); t.err == nil && strings.Contains(left, "pr-42") {
		return errors.New("namespace pr-42 has outlived its Application")
	}
	t.await(ctx, "NamespaceDeleted", "-n argocd get events -o custom-columns=REASON:.reason,MESSAGE:.message")

	t.heading("5. The API server's audit log has the deletions in order")
	t.audit("delete secrets registry", "delete namespaces pr-42", "patch applications pr-42")
	return t.err
}

func (t *tour) heading(text string) {
	if t.err == nil {
		fmt.Printf("\n== %s\n", text)
	}
}

// do runs kubectl. No argument holds a space.
func (t *tour) do(ctx context.Context, stdin, args string) (output string) {
	if t.err == nil {
		output, t.err = t.cluster.KubectlInput(ctx, stdin, strings.Fields(args)...)
		show("kubectl "+args, stdin+output)
	}
	return output
}

// await repeats a read until its output has a word.
func (t *tour) await(ctx context.Context, word, args string) {
	if t.err != nil {
		return
	}
	var output string
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		output, _ = t.cluster.Kubectl(ctx, strings.Fields(args)...)
		return strings.Contains(output, word), nil
	})
	if show("kubectl "+args, output); err != nil {
		t.err = fmt.Errorf("waited in vain for %q: %w", word, err)
	}
}

func (t *tour) explain(ctx context.Context, namespace string) {
	if t.err == nil {
		var output []byte
		output, t.err = exec.CommandContext(ctx, t.binary, "explain", namespace, "--kubeconfig", t.cluster.Admin.Kubeconfig).CombinedOutput()
		show("berth explain "+namespace, string(output))
	}
}

// audit prints Berth's writes, and checks the last of them.
func (t *tour) audit(last ...string) {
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
	if t.err == nil && !slices.Equal(writes[max(0, len(writes)-len(last)):], last) {
		t.err = fmt.Errorf("the writes do not end in %q", last)
	}
}

// show quotes what a shell would need quoted.
func show(command, output string) {
	words := strings.Fields(command)
	for i, word := range words {
		if strings.ContainsAny(word, "{|") {
			words[i] = "'" + word + "'"
		}
	}
	fmt.Printf("\n$ %s\n%s\n", strings.Join(words, " "), strings.TrimRight(output, "\n"))
}
