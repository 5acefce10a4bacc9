package results_test

import (
	"iter"
	"maps"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/results"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
)

type namespaces map[plan.Key]*plan.Namespace

func namespacesNamed(names ...string) namespaces {
	all := namespaces{}
	for _, name := range names {
		all[plan.Key{Namespace: name}] = &plan.Namespace{Name: name}
	}
	return all
}

func (n namespaces) Namespaces() iter.Seq2[plan.Key, *plan.Namespace] { return maps.All(n) }
func (n namespaces) Namespace(key plan.Key) *plan.Namespace           { return n[key] }

func (namespaces) IsConnected(string) bool { return true }

func (namespaces) UnavailableClusters(*rule.Rule) ([]string, bool) { return nil, false }

func (namespaces) MayTarget(_ *rule.Rule, _ string, ns *plan.Namespace) bool {
	return ns.Name != "untargeted"
}

// input is a namespace as it was planned with one rule.
func (n namespaces) input(name string, r *rule.Rule) *plan.Input {
	return &plan.Input{Name: name, Namespace: n[plan.Key{Namespace: name}], Rules: &rule.Snapshot{Revision: r.Revision, Rules: []*rule.Rule{r}}}
}

func copyIn(state seed.CopyState, r *rule.Rule) []seed.CopyStatus {
	return []seed.CopyStatus{{Rule: r.ID, State: state}}
}

func TestARuleIsSummedUpOnlyOnceEveryLiveTargetHasSeenItsRevision(t *testing.T) {
	g := NewWithT(t)
	store, cluster := results.NewStore(), namespacesNamed("synced", "failed", "terminating", "untargeted")
	pull := &rule.Rule{ID: "secretsync/pull", Revision: 1}
	store.Record(cluster.input("synced", pull), copyIn(seed.Synced, pull))
	store.Record(cluster.input("failed", pull), copyIn(seed.Failed, pull))
	g.Expect(store.Tally(pull, cluster)).To(BeNil())

	cluster[plan.Key{Namespace: "terminating"}].Deleted = time.Now()
	summary := results.Summarize(pull, store.Tally(pull, cluster))
	g.Expect(summary.Ready).To(BeFalse())
	g.Expect(summary.SyncedNamespaces).To(ConsistOf("synced"))
	g.Expect(summary.Failures).To(ConsistOf(HaveField("Namespace", "failed")))

	rotated := &rule.Rule{ID: pull.ID, Revision: 2}
	store.Record(cluster.input("failed", rotated), copyIn(seed.Synced, rotated))
	g.Expect(store.Tally(rotated, cluster)).To(BeNil())
	store.Record(cluster.input("synced", rotated), copyIn(seed.Synced, rotated))
	g.Expect(results.Summarize(rotated, store.Tally(rotated, cluster))).To(And(HaveField("Ready", true), HaveField("Synced", 2)))
}

func TestTheListenerHearsOnlyOfResultsThatChange(t *testing.T) {
	g := NewWithT(t)
	store, cluster := results.NewStore(), namespacesNamed("preview")
	pull := &rule.Rule{ID: "secretsync/pull", Revision: 1}
	var heard []string
	store.OnChange(func(id string) { heard = append(heard, id) })

	store.Record(cluster.input("preview", pull), copyIn(seed.Synced, pull))
	store.Record(cluster.input("preview", pull), copyIn(seed.Synced, pull))
	g.Expect(heard).To(ConsistOf(pull.ID))

	clear(cluster)
	store.Record(cluster.input("preview", pull), nil)
	g.Expect(heard).To(HaveLen(2))
	g.Expect(results.Summarize(pull, store.Tally(pull, cluster)).Desired).To(BeZero())
}

func TestACopyThatCannotBeRemovedIsReportedUnderItsDeletedRule(t *testing.T) {
	g := NewWithT(t)
	store, cluster := results.NewStore(), namespacesNamed("preview")
	remaining, deleted := &rule.Rule{ID: "secretsync/remaining"}, &rule.Rule{ID: "secretsync/deleted"}
	store.Record(cluster.input("preview", remaining), copyIn(seed.Failed, deleted))
	g.Expect(results.SummarizeGone(store.FailedRemovals(deleted.ID)).Failed).To(Equal(1))

	store.Record(cluster.input("preview", remaining), nil)
	g.Expect(results.SummarizeGone(store.FailedRemovals(deleted.ID)).Failed).To(BeZero())
}

func TestANamespaceThatIsHeldUpCountsAsFailedAndWithholdsNoStatus(t *testing.T) {
	g := NewWithT(t)
	store, cluster := results.NewStore(), namespacesNamed("slow")
	pull := &rule.Rule{ID: "secretsync/pull", Revision: 1}
	g.Expect(store.Tally(pull, cluster)).To(BeNil())
	store.RecordHeldUp(plan.Key{Namespace: "slow"}, "a webhook hangs")
	g.Expect(results.Summarize(pull, store.Tally(pull, cluster)).Message).To(Equal("In namespace slow, a webhook hangs"))

	store.Record(cluster.input("slow", pull), copyIn(seed.Synced, pull))
	g.Expect(results.Summarize(pull, store.Tally(pull, cluster)).Ready).To(BeTrue())
	g.Expect(store.Tally(&rule.Rule{ID: pull.ID, Revision: 2}, cluster)).To(BeNil())
}
