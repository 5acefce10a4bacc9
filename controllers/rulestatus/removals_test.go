package rulestatus

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestOneNoteCountsABatchOfRemovalsAndNamesTheFirstFive(t *testing.T) {
	g := NewWithT(t)
	for namespaces, note := range map[string]string{
		"a":             "Removed 1 copy from namespace a",
		"a b":           "Removed 2 copies from namespaces a, b",
		"a b c d e":     "Removed 5 copies from namespaces a, b, c, d, e",
		"a b c d e f g": "Removed 7 copies from namespaces a, b, c, d, e and 2 more",
	} {
		g.Expect(removalNote(strings.Fields(namespaces))).To(Equal(note))
	}
}
