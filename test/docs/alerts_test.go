package docs_test

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestEveryAlertIsExplained(t *testing.T) {
	g := NewWithT(t)
	alerts := found(`alert: (\w+)`, read(t, "config/components/monitoring/alerts.yaml"))
	g.Expect(alerts).NotTo(BeEmpty())
	g.Expect(found(row, read(t, "docs/operations.md"))).To(ContainElements(alerts))
}
