package faults_test

import (
	"fmt"
	"net/http"
	"regexp"
	"sync"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

// budgets lets so many writes through for each round. The controller never hears that the last
// one did, so one kill leaves each round as a crash at another write would.
type budgets struct {
	mu   sync.Mutex
	left map[string]int
}

// roundInPath finds the round, such as brake-4, that the name of an object or its namespace starts with.
var roundInPath = regexp.MustCompile(`/([a-z]+-\d+)`)

func (b *budgets) fault(r *http.Request) testcluster.Fault {
	match := roundInPath.FindStringSubmatch(r.URL.Path)
	if !changesState(r) || match == nil {
		return testcluster.Pass
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.left[match[1]]--
	switch left := b.left[match[1]]; {
	case left > 0:
		return testcluster.Pass
	case left == 0:
		return testcluster.DropReply
	}
	return testcluster.Refuse
}

func (b *budgets) spent(round string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.left[round] <= 0
}

// ending is a teardown that is about to begin.
type ending struct {
	// leaving are deleted once the writes are counted, after before has run, if there is one.
	leaving []*argocd.Application
	before  func()
	// check runs once a second controller has released them.
	check func(k *kit.Kit)
}

func TestACrashAtEachWriteKeepsWhatWasToBeKept(t *testing.T) {
	k, _ := arrange(t)
	proxy := k.Through()
	first := k.RunAs(proxy.Identity)
	// The last round of each life has more writes than it needs.
	lives := map[string]struct {
		prepare func(k *kit.Kit, round string) ending
		writes  int
	}{
		"marked":   {markedInASharedNamespace, 5},
		"until":    {keptUntilLater, 6},
		"restored": {recordReplaced, 7},
		"brake":    {volumeOfALiveSet, 6},
	}
	endings, limits := map[string]ending{}, &budgets{left: map[string]int{}}
	for name, life := range lives {
		for limit := range life.writes + 1 {
			round := fmt.Sprint(name, "-", limit)
			endings[round], limits.left[round] = life.prepare(k, round), limit
		}
	}

	k.Settle(first)
	proxy.SetFault(limits.fault)
	for _, e := range endings {
		if e.before != nil {
			e.before()
		}
		closeAll(k, e.leaving)
	}
	for round, e := range endings {
		for _, app := range e.leaving {
			k.Eventually(func() bool { return limits.spent(round) || !k.Exists(app) }).Should(BeTrue(), round)
		}
	}
	first.Kill()
	for name, life := range lives {
		k.Expect(limits.spent(fmt.Sprint(name, "-", life.writes))).To(BeFalse(), "%s has writes that no round crashes at", name)
	}

	second := k.Run("--settle=0")
	for _, e := range endings {
		for _, app := range e.leaving {
			k.AwaitGone(app)
		}
	}
	k.Settle(second)
	k.Expect(k.Writes()).NotTo(ContainElement(HavePrefix("delete namespaces")))
	for round, e := range endings {
		t.Run(round, func(t *testing.T) { e.check(k.For(t)) })
	}
}

func markedInASharedNamespace(k *kit.Kit, round string) ending {
	first, last := k.Preview(round+"-db", kit.Into(round)), k.Preview(round+"-web", kit.Into(round))
	k.Deployed(first, k.ConfigMap(round, "state", "helm.sh/resource-policy: keep"))
	return ending{leaving: []*argocd.Application{first}, check: func(k *kit.Kit) {
		k.Close(last)
		k.ExpectKept(round)
		k.AwaitEvent(last, "Normal NamespaceKept", "ConfigMap state")
	}}
}

func keptUntilLater(k *kit.Kit, round string) ending {
	app, ns := k.Preview(round), kit.NamespaceNamed(round)
	k.Patch(ns, `metadata: {annotations: {berth.dev/keep-until: "2999-01-01"}}`)
	return ending{leaving: []*argocd.Application{app}, check: func(k *kit.Kit) {
		k.ExpectKept(round)
		k.ExpectNoSecret(round, "pull")
		k.Patch(ns, "metadata: {annotations: {berth.dev/keep-until: null}}")
		k.Eventually(k.Live).WithArguments(round).Should(BeFalse())
	}}
}

func recordReplaced(k *kit.Kit, round string) ending {
	last := k.Preview(round+"-web", kit.Into(round))
	k.Close(k.Preview(round+"-db", kit.Into(round), kit.Annotated("berth.dev/on-delete=keep")))
	return ending{leaving: []*argocd.Application{last}, before: func() { k.ReplaceNamespace(round) }, check: func(k *kit.Kit) {
		k.ExpectKept(round)
		k.ExpectNoSecret(round, "pull")
		k.Expect(k.Record(round).Active()).To(BeFalse())
	}}
}

func volumeOfALiveSet(k *kit.Kit, round string) ending {
	app := k.Preview(round, kit.OwnedBy(k.Set(round, "")))
	k.Apply(`
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: ` + round + `}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`)
	return ending{leaving: []*argocd.Application{app}, check: func(k *kit.Kit) {
		k.ExpectKept(round)
		k.ExpectNoSecret(round, "pull")
		k.Expect(k.Record(round).Pending).NotTo(BeNil(), "the deletion is still ahead")
	}}
}
