package files_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/berth-dev/berth/internal/cli/files"
)

const (
	twoDocuments = "# A comment\n---\napiVersion: v1\nkind: Secret\nmetadata:\n  name: a\n---\n---\napiVersion: v1\nkind: Secret\nmetadata:\n  name: b\n"
	secretA      = `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}}`
	secretB      = `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "b"}}`
)

func namesIn(options files.Options) (names []string, err error) {
	documents, err := files.Read(options)
	for _, document := range documents {
		names = append(names, document.Kind+"/"+document.Name)
	}
	return names, err
}

func piped(text string) files.Options {
	return files.Options{Paths: []string{"-"}, Stdin: strings.NewReader(text)}
}

func TestEveryFormThatKubectlTakesGivesTheSameObjects(t *testing.T) {
	g := NewWithT(t)
	for name, text := range map[string]string{
		"several documents": twoDocuments,
		"a stream of JSON":  secretA + "\n" + secretB,
		"a List in JSON":    `{"apiVersion": "v1", "kind": "List", "items": [` + secretA + "," + secretB + "]}",
		"a List in YAML":    "apiVersion: v1\nkind: List\nitems:\n- " + secretA + "\n- " + secretB + "\n",
		"a SecretList":      "apiVersion: v1\nkind: SecretList\nitems: [{metadata: {name: a}}, {metadata: {name: b}}]\n",
	} {
		windows := strings.ReplaceAll(text, "\n", "\r\n")
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
		g.Expect(err).NotTo(HaveOccurred())
		for _, saved := range []string{text, windows, "\ufeff" + windows, utf16} {
			g.Expect(namesIn(piped(saved))).To(Equal([]string{"Secret/a", "Secret/b"}), "%s as %q", name, saved)
		}
	}
}

func TestAFolderGivesItsManifestsAndItsFoldersOnlyWhenAsked(t *testing.T) {
	g, folder := NewWithT(t), t.TempDir()
	g.Expect(os.Mkdir(filepath.Join(folder, "more"), 0o700)).To(Succeed())
	for name, text := range map[string]string{"a.yaml": secretA, "skipped-by-kubectl.YAML": secretB, "README.md": "# Rules", "more/b.json": secretB} {
		g.Expect(os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600)).To(Succeed())
	}
	g.Expect(namesIn(files.Options{Paths: []string{folder}})).To(Equal([]string{"Secret/a"}))
	g.Expect(namesIn(files.Options{Paths: []string{folder}, Recursive: true})).To(Equal([]string{"Secret/a", "Secret/b"}))
}

func TestBadInputIsLocatedAndNeverQuoted(t *testing.T) {
	g := NewWithT(t)
	for text, message := range map[string]string{
		"":                                   "holds no object",
		"metadata: {name: hunter2}":          "document 1: it lacks apiVersion or kind",
		"hunter2":                            "it is no Kubernetes object",
		"a: b\n---\nc: [hunter2\n":           "did not find expected ',' or ']'",
		twoDocuments + "data:\n\tx: hunter2": "line 14: it is not valid YAML: found character that cannot start any token. The line has a tab",
		twoDocuments + "data:\n\u00a0\u00a0x: hunter2":                               "line 14: it is not valid YAML: invalid map key. The line has a no-break",
		twoDocuments + "data:\n  x:\u00a0hunter2\n  y: z":                            "line 14: it is not valid YAML: mapping values are not allowed in this context. The line has a no-break",
		"```yaml\n" + twoDocuments + "x: hunter2\n```":                               "line 1: it is not valid YAML: found character that cannot start any token. The line has a Markdown fence",
		twoDocuments + "x: {{ .Values.hunter2 }}":                                    "line 13: it is not valid YAML: invalid map key. The line has an unrendered {{ }}",
		twoDocuments + "{{- if .hunter2 }}\nx: y":                                    "line 13: it is not valid YAML",
		twoDocuments + "x: !!int hunter2":                                            "document 3: it has a value, a tag",
		twoDocuments + "x: *hunter2":                                                 "line 13: it is not valid YAML: unknown anchor",
		"kind: List\napiVersion: v1\nitems: [" + secretA + ", {data: {x: hunter2}}]": "document 1, item 2",
	} {
		_, err := files.Read(piped(text))
		g.Expect(err).To(MatchError(And(ContainSubstring(message), Not(ContainSubstring("hunter2")))), text)
	}
	_, err := files.Read(files.Options{Paths: []string{"https://rules.example.com/all.yaml"}})
	g.Expect(err).To(MatchError(ContainSubstring("fetches no URL")))
}

func TestAliasesAreExpandedOnlyUpToALimit(t *testing.T) {
	g := NewWithT(t)
	repeating := func(value string, count int) string {
		return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, first: &value " + value + ", more: [" + strings.Repeat("*value, ", count) + "]}\n"
	}
	large, nested := strings.Repeat("x", 500_000), "&a0 [x, x]"
	for i := range 70 {
		nested = fmt.Sprintf("%s, &a%d [*a%d, *a%[3]d]", nested, i+1, i)
	}
	g.Expect(namesIn(piped(repeating(large, 3)))).To(Equal([]string{"ConfigMap/a"}))
	for name, text := range map[string]string{
		"many aliases":   repeating(large, 900),
		"nested aliases": repeating("["+nested+"]", 1),
		"many documents": strings.Repeat(repeating(large, 10), 3),
	} {
		g.Expect(files.Read(piped(text))).Error().To(MatchError(ContainSubstring("the limit of 8 MiB")), name)
	}
}
