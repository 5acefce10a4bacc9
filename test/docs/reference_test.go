package docs_test

import (
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/test/kit"
)

// row matches the name in a table's first column.
const row = "(?m)^\\| `([^`]+)` \\|"

func section(t *testing.T, page, heading string) string {
	t.Helper()
	_, text, ok := strings.Cut(read(t, page), "\n## "+heading)
	if !ok {
		t.Fatalf("%s has no section %s", page, heading)
	}
	text, _, _ = strings.Cut(text, "\n## ")
	return text
}

func reference(t *testing.T, heading string) []string {
	t.Helper()
	return found(row, section(t, "docs/reference.md", heading))
}

func TestTheReferenceHasEveryPublicName(t *testing.T) {
	names := found(`= "([a-z.-]+/[a-z-]+)"`, read(t, "api/v1alpha1/names.go"))
	NewWithT(t).Expect(append(reference(t, "Labels"), found(row, read(t, "design/marks.md"))...)).To(ConsistOf(names))
}

func fieldsOf[T any]() (names []string) {
	for field := range reflect.TypeFor[T]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, name)
	}
	return names
}

func TestTheReferenceHasEveryField(t *testing.T) {
	g := NewWithT(t)
	g.Expect(reference(t, "SecretSync")).To(Equal(slices.Concat(fieldsOf[v1alpha1.SecretSyncSpec](), fieldsOf[v1alpha1.SecretSyncStatus]())))
	g.Expect(reference(t, "NamespaceTemplate")).To(Equal(fieldsOf[v1alpha1.NamespaceTemplateSpec]()))
}

func TestTheReferenceHasEveryFlagAndItsDefault(t *testing.T) {
	g := NewWithT(t)
	help, err := exec.CommandContext(t.Context(), kit.Binary(), "run", "--help").Output()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(reference(t, "Flags")).To(ConsistOf(found(`(?m)^ {6}(--[a-z-]+)`, string(help))))
	for line := range strings.Lines(string(help)) {
		flag, value := found(`^ {6}(--[a-z-]+)`, line), found(`\(default "?([^") ]+)"?\)\n`, line)
		if len(flag) == 1 && len(value) == 1 {
			g.Expect(section(t, "docs/reference.md", "Flags")).To(ContainSubstring("| `%s` | `%s` |", flag[0], value[0]))
		}
	}
}

func TestEveryReasonIsExplained(t *testing.T) {
	explained := slices.Concat(reference(t, "Reasons"), found(row, section(t, "docs/operations.md", "Warnings")))
	NewWithT(t).Expect(slices.Compact(slices.Sorted(slices.Values(explained)))).
		To(ConsistOf(found(`Reason\w+ += "(\w+)"`, read(t, "api/v1alpha1/reasons.go"))))
}

func TestTheReferenceHasEveryMetricAndItsLabels(t *testing.T) {
	k := cluster(t)
	// A cluster that is refused has its series without ever being connected to.
	k.Apply(`{apiVersion: v1, kind: Secret, metadata: {namespace: argocd, name: measured, labels: {argocd.argoproj.io/secret-type: cluster}},
  stringData: {name: measured, server: "arn:aws:eks:eu-west-1:111122223333:cluster/measured"}}`)
	k.Shared("measured", "berth.dev/namespaces=default")
	// Berth looks for the waker only where something may sleep.
	k.InstallWaker("192.0.2.9")
	k.Preview("measured", kit.Annotated("berth.dev/sleep-after=1h"))
	scrape := func() string { return string(k.Scrape(k.Controller)) }
	k.Eventually(func() []string { return found(`# TYPE (berth_\w+)`, scrape()) }).Should(ConsistOf(reference(t, "Metrics")))
	for _, value := range found(`(?m)^berth_.*(?:result|outcome|state|cause)="(\w+)"`, scrape()) {
		k.Expect(section(t, "docs/reference.md", "Metrics")).To(ContainSubstring("`" + value + "`"))
	}
}
