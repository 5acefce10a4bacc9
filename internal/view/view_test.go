package view_test

import (
	"maps"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/settings"
	"github.com/berth-dev/berth/internal/view"
	"github.com/berth-dev/berth/test/memoryapi"
)

// enqueued has the highest priority with which each namespace was enqueued.
type enqueued map[string]plan.Priority

type fixture struct {
	*WithT
	*view.View
	server *memoryapi.Server

	mu    sync.Mutex
	queue enqueued
}

// start gives a View of a cluster with Argo CD, and the namespaces argocd and berth-system.
func start(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{WithT: NewWithT(t), server: &memoryapi.Server{}, queue: enqueued{}}
	f.server.InstallArgoCD()
	f.server.Store(memoryapi.Namespace("berth-system"))
	f.View = view.New(view.Options{Client: f.server, Settings: settings.Default()})
	go func() { f.Expect(f.Start(t.Context())).To(Succeed()) }()
	<-f.Ready()
	synctest.Wait()
	f.OnNamespace(func(change view.Change) {
		f.mu.Lock()
		defer f.mu.Unlock()
		if before, isQueued := f.queue[change.Namespace]; !isQueued || change.Priority > before {
			f.queue[change.Namespace] = change.Priority
		}
	})
	f.Expect(f.takeQueue()).To(Equal(enqueued{"argocd": plan.Bulk, "berth-system": plan.Bulk}))
	return f
}

func (f *fixture) takeQueue() enqueued {
	synctest.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	taken := maps.Clone(f.queue)
	clear(f.queue)
	return taken
}

// preview stores an Application and the namespace that it has claimed. set may be nil.
func (f *fixture) preview(name string, set *argocd.ApplicationSet) *argocd.Application {
	app := memoryapi.Application(name)
	claim := record.Claim{Namespace: app.Namespace, Name: name, AppNamespaceUID: "argocd", CRD: "crd"}
	if set != nil {
		app.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, argocd.GroupVersion.WithKind("ApplicationSet"))}
		claim.AppSet = &record.AppSet{Name: set.Name}
	}
	f.server.Store(app)
	claim.UID = app.UID

	ns := memoryapi.Namespace(name)
	f.server.Store(ns)
	text, err := (&record.Record{UID: ns.UID, Claims: []record.Claim{claim}}).Encode()
	f.Expect(err).NotTo(HaveOccurred())
	ns.Annotations = map[string]string{v1alpha1.AnnotationRecord: text}
	f.server.Store(ns)
	f.takeQueue()
	return app
}

func (f *fixture) observe(namespace string) *lifecycle.Input {
	synctest.Wait()
	return f.ObserveLifecycle(view.LocalKey(namespace))
}

func TestARotationEnqueuesItsTargetsBehindNewPreviews(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		f.preview("claimed", nil)
		source := memoryapi.SharedSecret("pull")
		f.server.Store(source)
		f.takeQueue()

		source.Data["token"] = []byte("two")
		f.server.Store(source)
		f.server.Store(memoryapi.Application("new"))
		f.Expect(f.takeQueue()).To(Equal(enqueued{"claimed": plan.Bulk, "new": plan.Urgent}))
	})
}

func TestPreviewsThatCloseAreEnqueuedBehindANewOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		closing := f.preview("closing", nil)
		closing.DeletionTimestamp = new(metav1.Now())
		f.server.Store(closing)
		f.server.Store(memoryapi.Application("new"))
		f.Expect(f.takeQueue()).To(Equal(enqueued{"closing": plan.Normal, "new": plan.Urgent}))
	})
}

func TestAMovedApplicationIsPartOfBothNamespaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		app := f.preview("old", nil)
		app.Spec.Destination.Namespace = "new"
		f.server.Store(app)
		f.Expect(f.takeQueue()).To(Equal(enqueued{"old": plan.Urgent, "new": plan.Urgent}))
		f.Expect(f.observe("old").Applications).To(ConsistOf(HaveField("ClaimsElsewhere", false)))
		f.Expect(f.observe("new").Applications).To(ConsistOf(HaveField("ClaimsElsewhere", true)))

		f.server.Remove(memoryapi.Namespace("old"))
		f.Expect(f.takeQueue()).To(HaveKey("new"), "its plan releases the finalizer")
	})
}

func TestASyncEnqueuesANamespaceOnlyByItsEndOrWhileThatIsMissing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		app := f.preview("web", nil)
		app.Operation = &argocd.Operation{}
		app.Status.Resources = []argocd.Resource{{Kind: "Service", Namespace: "web", Name: "web"}}
		f.server.Store(app)
		f.Expect(f.takeQueue()).To(BeEmpty())
		app.Status.OperationState.FinishedAt = new(metav1.Now())
		f.server.Store(app)
		f.Expect(f.takeQueue()).To(HaveKey("web"))

		f.server.Remove(memoryapi.Namespace("web"))
		f.takeQueue()
		f.Expect(f.observe("web").Applications[0].LastClaim.Namespace).To(Equal("web"))
		app.Operation = nil
		f.server.Store(app)
		f.Expect(f.takeQueue()).To(Equal(enqueued{"web": plan.Urgent}))
	})
}

func TestAnApplicationThatDeploysIntoAClaimedNamespaceIsPartOfItsInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		f.preview("web", nil)
		other := memoryapi.Application("other")
		other.Status.Resources = []argocd.Resource{{Kind: "PersistentVolumeClaim", Namespace: "web", Name: "data"}}
		f.server.Store(other)
		f.Expect(f.takeQueue()).To(HaveKey("web"))
		f.Expect(f.observe("web").OtherDeployingApps).To(ConsistOf(HaveField("Name", "other")))
	})
}

func TestAVanishedApplicationIsKnownForAsLongAsItsClaimIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		app := f.preview("web", nil)
		f.server.Remove(app)
		f.Expect(f.observe("web").Applications).To(ConsistOf(HaveField("Gone", true)))
		f.server.Remove(memoryapi.Namespace("web"))
		synctest.Wait()
		f.Expect(f.Hub.ArgoCD.LastState(app.UID)).To(BeNil())
	})
}

func TestASetIsEmptiedWhileItHasNoApplicationAndThreeNamespacesWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		set := &argocd.ApplicationSet{ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: "previews"}}
		f.server.Store(set)
		last := f.preview("last", set)
		brake := func(name string) {
			f.server.Remove(f.preview(name, set))
			stored := *f.observe(name).Namespace.Record
			stored.Claims, stored.Pending = nil, &record.Pending{Claim: stored.Claims[0]}
			stored.Pending.Claim.BrakedUntil = time.Now().Add(time.Hour)
			text, err := stored.Encode()
			f.Expect(err).NotTo(HaveOccurred())
			ns := memoryapi.Namespace(name)
			ns.UID, ns.Annotations = stored.UID, map[string]string{v1alpha1.AnnotationRecord: text}
			f.server.Store(ns)
		}
		isEmptied := func() bool { return f.observe("first").AppSets["argocd/previews"].IsEmptied }
		brake("first")
		brake("second")
		brake("third")
		f.Expect(isEmptied()).To(BeFalse())

		f.takeQueue()
		f.server.Remove(last)
		f.Expect(f.takeQueue()).To(HaveKey("first"))
		f.Expect(isEmptied()).To(BeTrue())
		f.Expect(f.EmptiedAppSets()).To(Equal(1))

		f.server.Remove(memoryapi.Namespace("third"))
		f.Expect(isEmptied()).To(BeFalse())
		f.server.Remove(set)
		f.Expect(f.observe("first").AppSets).To(BeEmpty())
	})
}

func TestAConfirmationShowsAnApplicationThatTheWatchHasMissed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		f.preview("web", nil)
		f.server.PauseWatches()
		late := memoryapi.Application("late")
		late.Spec.Destination.Namespace = "web"
		f.server.Store(late)

		in := f.observe("web")
		f.Expect(in.Applications).To(HaveLen(1))
		f.RequestConfirmation(&in.Input, lifecycle.Plan{ConfirmationKey: "teardown"})
		f.Expect(f.takeQueue()).To(HaveKey("web"))
		f.Expect(f.TakeConfirmation(t.Context(), in.Key())).To(HaveField("Key", "teardown"))
		f.Expect(f.observe("web").Applications).To(HaveLen(2))
		f.Expect(f.TakeConfirmation(t.Context(), in.Key())).To(BeNil(), "it is given once")
	})
}
