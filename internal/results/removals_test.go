package results_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/internal/results"
)

func TestRemovalsAreTakenOnceAsABatch(t *testing.T) {
	g := NewWithT(t)
	ledger := results.NewStore()
	started := time.Now()
	ledger.RecordRemoval("one", "b")
	ledger.RecordRemoval("one", "a")
	ledger.RecordRemoval("two", "c")

	namespaces, wait := ledger.TakeRemovals("one", started)
	g.Expect(namespaces).To(BeEmpty())
	g.Expect(wait).To(BeNumerically(">", 0))

	namespaces, wait = ledger.TakeRemovals("one", started.Add(wait))
	g.Expect(namespaces).To(Equal([]string{"a", "b"}))
	g.Expect(wait).To(BeZero())

	g.Expect(ledger.TakeAllRemovals()).To(Equal(map[string][]string{"two": {"c"}}))
	g.Expect(ledger.TakeAllRemovals()).To(BeEmpty())
}
