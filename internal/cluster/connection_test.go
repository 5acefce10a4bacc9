package cluster_test

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/manifest"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
	"github.com/berth-dev/berth/test/memoryapi"
)

// fixture is a Connection without a hub, and its own Listener.
type fixture struct {
	*WithT
	*cluster.Connection
	server *memoryapi.Server

	mu      sync.Mutex
	changes []string
}

func start(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{WithT: NewWithT(t), server: &memoryapi.Server{}}
	f.server.Store(memoryapi.Namespace("preview"))
	f.Connection = cluster.New(cluster.Options{Client: f.server}, &cache.Group{}, f)
	f.Start(t.Context())
	f.takeChanges()
	return f
}

func (f *fixture) NamespaceSeen(*plan.Namespace)         {}
func (f *fixture) EarlyPodsChanged(string)               {}
func (f *fixture) SleepChanged(string)                   {}
func (f *fixture) StateChanged()                         {}
func (f *fixture) NamespaceChanged(_, _ *plan.Namespace) { f.note("namespace") }
func (f *fixture) ObjectChanged(namespace string, _ seed.Key, _ bool) {
	f.note("object in " + namespace)
}
func (f *fixture) AccountChanged(namespace string, _ bool) { f.note("account in " + namespace) }

func (f *fixture) note(change string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.changes = append(f.changes, change)
}

func (f *fixture) takeChanges() []string {
	synctest.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	changes := slices.Clone(f.changes)
	f.changes = nil
	return changes
}

func (f *fixture) objects() []*seed.Object {
	synctest.Wait()
	return f.observe().Objects
}

func (f *fixture) observe() *seed.Input {
	return &seed.Input{Objects: f.ObjectsIn("preview"), Accounts: f.AccountsIn("preview")}
}

func secret(name string, labels map[string]string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "preview", Name: name, Labels: labels,
			Annotations: map[string]string{corev1.LastAppliedConfigAnnotation: "holds the data too"},
		},
		Data: map[string][]byte{"token": []byte("one")},
	}
}

func TestACopyIsKeptWithoutItsData(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		written := secret("pull", map[string]string{v1alpha1.LabelCopy: "true"})
		f.server.Store(written)
		objects := f.objects()
		f.Expect(objects).To(HaveLen(1))
		f.Expect(objects[0].Key()).To(Equal(seed.SecretKey("pull")))
		f.Expect(objects[0].Digest).To(Equal(rule.DigestOf(written.Data)))
		f.Expect(objects[0].Annotations).To(BeEmpty())
		f.Expect(f.takeChanges()).To(Equal([]string{"object in preview"}))
	})
}

func TestOtherSecretsAndAccountsAreFollowedOnlyWhileARuleNeedsThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		f.server.Store(secret("pull", nil))
		f.server.Store(secret("unrelated", nil))
		f.server.Store(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "preview", Name: "default"}})
		f.Expect(f.takeChanges()).To(BeEmpty())

		f.FollowTargetsOf(t.Context(), &rule.Rule{Name: "pull", ServiceAccounts: []string{"default"}})
		f.StopUnneeded()
		f.Expect(f.takeChanges()).To(ConsistOf("object in preview", "account in preview"))
		f.Expect(f.objects()).To(ConsistOf(HaveField("Name", "pull")))

		f.StopUnneeded()
		in := f.observe()
		objects, accounts := in.Objects, in.Accounts
		f.Expect(objects).To(BeEmpty())
		f.Expect(accounts).To(BeEmpty())
	})
}

func TestAnOwnWriteShowsAtOnceAndEnqueuesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		adopted := secret("pull", nil)
		f.server.Store(adopted)
		f.FollowTargetsOf(t.Context(), &rule.Rule{Name: "pull"})
		f.takeChanges()

		f.server.PauseWatches()
		adopted.Labels = map[string]string{v1alpha1.LabelCopy: "true"}
		f.server.Store(adopted)
		f.PutCopy(manifest.Secret, adopted)
		f.Expect(f.objects()).To(ConsistOf(HaveField("ResourceVersion", adopted.ResourceVersion)), "two caches hold it, and the newer counts")
		f.Expect(f.takeChanges()).To(BeEmpty())
	})
}

func TestALostRecordIsCarriedOverButNotToANewNamespace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		ns := memoryapi.Namespace("claimed")
		ns.UID = "first"
		claim := record.Claim{Namespace: "argocd", Name: "web", UID: "web", AppNamespaceUID: "argocd", CRD: "crd"}
		text, err := (&record.Record{UID: ns.UID, Claims: []record.Claim{claim}}).Encode()
		f.Expect(err).NotTo(HaveOccurred())
		ns.Annotations = map[string]string{v1alpha1.AnnotationRecord: text}
		f.server.Store(ns)
		ns.Annotations = nil
		f.server.Store(ns)
		synctest.Wait()
		f.Expect(f.Namespaces.ClaimedBy("web")).To(ConsistOf(HaveField("RecordLost", true)))

		ns.UID = "second"
		f.server.Store(ns)
		synctest.Wait()
		f.Expect(f.Namespaces.ClaimedBy("web")).To(BeEmpty())
	})
}

func TestAWriteThatChangesNothingOfANamespaceIsNotPassedOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		ns := memoryapi.Namespace("quiet")
		f.server.Store(ns)
		ns.Annotations = map[string]string{"example.com/owner": "ann"}
		f.server.Store(ns)
		f.Expect(f.takeChanges()).To(Equal([]string{"namespace"}))
	})
}

func TestRefreshFindsANamespaceGoneBeforeTheWatchDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		f.server.PauseWatches()
		f.server.Remove(memoryapi.Namespace("preview"))
		f.Expect(f.Namespaces.Refresh(t.Context(), "preview")).To(BeNil())
		f.Expect(f.Namespaces.Get("preview")).To(BeNil())
	})
}

func TestLargeMetadataIsNotCached(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		padded := secret("forged", map[string]string{v1alpha1.LabelCopy: "true"})
		padding := strings.Repeat("x", 100<<10)
		padded.Annotations = map[string]string{v1alpha1.AnnotationLocation: "preview/forged", v1alpha1.AnnotationRule: padding, "padding": padding}
		f.server.Store(padded)
		cached := f.objects()[0]
		f.Expect(cached.Size()).To(BeNumerically("<", 200))
		f.Expect(cached.MetadataOnly && cached.IsCopy()).To(BeTrue())
		f.Expect(f.WithWhole(t.Context(), f.objects(), []seed.Key{cached.Key()})).To(ConsistOf(HaveField("Annotations", padded.Annotations)))
	})
}
