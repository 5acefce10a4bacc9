package commands_test

import (
	"os"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"
)

func TestOperationsHasARowForEachWarningAndAlert(t *testing.T) {
	g := NewWithT(t)
	read := func(path string) string {
		text, err := os.ReadFile("../../" + path)
		g.Expect(err).NotTo(HaveOccurred())
		return string(text)
	}
	warnings := regexp.MustCompile(`(?s)// Reasons of Normal.*?\n\)|ReasonSynced[^\n]*`).ReplaceAllString(read("api/v1alpha1/reasons.go"), "")
	for pattern, text := range map[string]string{`Reason\w+ += "(\w+)"`: warnings, `alert: (\w+)`: read("config/components/monitoring/alerts.yaml")} {
		names := regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1)
		g.Expect(names).NotTo(BeEmpty())
		for _, name := range names {
			g.Expect(read("docs/operations.md")).To(ContainSubstring("\n| `"+name[1]+"` |"), name[1])
		}
	}
}
