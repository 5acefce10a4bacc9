package commands_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/berth-dev/berth/internal/cli/explain"
	"github.com/berth-dev/berth/test/kit"
)

func TestJSONHasStableNamesAndYAMLSaysTheSame(t *testing.T) {
	t.Parallel()
	k := running(t)
	k.App("shape", kit.Unmanaged)
	const want = `{
		"settings": {"deployment": "berth-system/berth", "args": [], "overrides": []},
		"namespace": {"name": "shape", "phase": "Missing", "state": "", "owned": false, "protected": false, "isolated": false},
		"outcome": {"onDelete": "Untouched", "summary": "Nothing changes: it does not exist, and Berth does not create it."},
		"waiting": [], "volumes": [], "secrets": [], "objects": [], "fromInside": false, "unseen": [],
		"applications": [{
			"namespace": "argocd", "name": "shape", "project": "default",
			"claim": "None", "onDelete": "Untouched", "reason": "it has no claim on the namespace", "shared": false}],
		"writes": [], "warnings": []}`
	k.Expect(table(k, 0, "explain", "shape", "-o", "json")).To(MatchJSON(want))
	k.Expect(table(k, 0, "explain", "shape", "--output=YAML")).To(And(HavePrefix("applications:"), WithTransform(func(text string) ([]byte, error) {
		return yaml.YAMLToJSON([]byte(text))
	}, MatchJSON(want))))
}

func TestControlCharactersAreEscapedInEveryFormat(t *testing.T) {
	t.Parallel()
	k := running(t)
	const project = "a\x1b[2J\u009b\u202e\nb"
	k.App("escapes", kit.InProject(project))
	k.Namespace("escapes")
	forged := kit.SecretNamed("escapes", "forged")
	forged.Labels, forged.Annotations = kit.Pairs("berth.dev/copy=true"), kit.Pairs("berth.dev/location=escapes/forged", "berth.dev/rule="+project)
	k.Create(forged)

	// Each run fails the test if it prints one of them as it is.
	k.Expect(table(k, 0, "explain", "escapes")).To(ContainSubstring(`a\x1b[2J\u009b\u202e\nb   `))
	k.Expect(table(k, 0, "explain", "escapes", "-o", "yaml")).To(ContainSubstring("project:"))
	explanation, _ := ask[explain.Explanation](k, "explain", "escapes")
	k.Expect(explanation.Applications[0].Project).To(Equal(project))
}

func TestHelpHasExamplesUnderTheNameThatWasTyped(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	plugin := filepath.Join(t.TempDir(), "kubectl-berth")
	g.Expect(os.Symlink(kit.Binary(), plugin)).To(Succeed())
	for path, typed := range map[string]string{kit.Binary(): "berth", plugin: "kubectl berth"} {
		for _, args := range append(slices.Clone(everyCommand), []string{"run"}, []string{"keep"}, []string{"migrate"}) {
			help := finish(t, command(t, path, args[0], "--help")).stdout
			usage, examples, _ := strings.Cut(help, "Examples:")
			g.Expect(usage).To(ContainSubstring("Usage:\n  " + typed + " " + args[0]))
			g.Expect(examples).To(ContainSubstring("\n  " + typed + " " + args[0]))
		}
		g.Expect(finish(t, command(t, path, "--help")).stdout).To(ContainSubstring("Exit codes"))
		g.Expect(finish(t, command(t, path, "version")).stdout).To(MatchRegexp(`\Aberth \S+ \(go`))
	}
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	k := running(t)
	k.Namespace("complete-me")
	helper := filepath.Join(t.TempDir(), "kubectl_complete-berth")
	k.Must(os.Symlink(kit.Binary(), helper))
	complete := func(path string, args ...string) string {
		cmd := command(t, path, args...)
		cmd.Env = append(cmd.Env, "KUBECONFIG="+k.Admin.Kubeconfig)
		return finish(t, cmd).stdout
	}
	const noFiles = ":4\n"
	k.Expect(complete(kit.Binary(), "__complete", "explain", "complete-")).To(Equal("complete-me\n" + noFiles))
	k.Expect(complete(kit.Binary(), "__complete", "keep", "complete-")).To(Equal("complete-me\n" + noFiles))
	k.Expect(complete(helper, "explain", "complete-")).To(Equal("complete-me\n" + noFiles))
	k.Expect(complete(kit.Binary(), "__complete", "status", "-o", "")).To(Equal("table\njson\nyaml\n" + noFiles))
	k.Expect(complete(kit.Binary(), "__complete", "plan", "--context", "")).To(Equal(kubectl(k, "config", "get-contexts", "-o", "name") + noFiles))
	k.Expect(complete(kit.Binary(), "completion", "bash")).To(ContainSubstring("__start_berth"))
}
