package hub_test

import (
	"cmp"
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/hub"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
	"github.com/berth-dev/berth/internal/settings"
	"github.com/berth-dev/berth/test/memoryapi"
)

// noDestination stands in for all that a Hub needs of a destination: every namespace exists, and none holds a copy.
type noDestination struct{}

func (noDestination) State() cache.State     { return cache.State{Listed: true} }
func (noDestination) Copies() []*seed.Object { return nil }
func (noDestination) StopUnneeded()          {}

func (noDestination) Get(name string) *plan.Namespace {
	return &plan.Namespace{Name: name, UID: types.UID(name)}
}

func (d noDestination) Refresh(_ context.Context, name string) (*plan.Namespace, error) {
	return d.Get(name), nil
}

func (noDestination) FollowTargetsOf(context.Context, *rule.Rule) cache.State {
	return cache.State{Listed: true}
}

type noListener struct{}

func (noListener) ApplicationChanged(_, _ *argocd.Application) {}
func (noListener) AppSetChanged(*argocd.ApplicationSet)        {}
func (noListener) ArgoCDConfigChanged()                        {}
func (noListener) ArgoCDStateChanged()                         {}
func (noListener) RulesRebuilt(_, _ *rule.Snapshot)            {}
func (noListener) RuleChanged(string)                          {}

type fixture struct {
	*WithT
	*hub.Hub
	server *memoryapi.Server
}

func start(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{WithT: NewWithT(t), server: &memoryapi.Server{}}
	f.server.InstallArgoCD()
	f.server.Store(memoryapi.CRD(v1alpha1.SecretSyncCRD))
	f.Hub = hub.New(hub.Options{
		Client: f.server, Settings: settings.Default(), Group: &cache.Group{},
		Namespaces: noDestination{}, Targets: noDestination{}, Listener: noListener{}, WaitForRecreatedSources: true,
	})
	f.Start(t.Context())
	synctest.Wait()
	f.Expect(f.Loaded()).To(BeTrue())
	return f
}

// rule is that of a labelled Secret once the Hub has caught up, or nil.
func (f *fixture) rule(name string) *rule.Rule {
	synctest.Wait()
	return f.Rules.Current().Get(rule.LabelledID(rule.KindSecret, "berth-system", name))
}

func TestOnlyARuleThatHasChangedGetsANewRevision(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		rotated := memoryapi.SharedSecret("rotated")
		f.server.Store(rotated)
		f.server.Store(memoryapi.SharedSecret("steady"))
		rotatedBefore, steadyBefore := f.rule("rotated").Revision, f.rule("steady").Revision

		rotated.Data["token"] = []byte("two")
		f.server.Store(rotated)
		f.Expect(f.rule("rotated").Content.Data).To(Equal(rotated.Data))
		f.Expect(f.rule("rotated").Revision).To(BeNumerically(">", rotatedBefore))
		f.Expect(f.rule("steady").Revision).To(Equal(steadyBefore))
		f.Expect(f.Rules.Current().Rules[0].Name).To(Equal("rotated"), "a rotation does not change the precedence")
	})
}

func TestADeletedSourceKeepsItsRuleForTenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		source := memoryapi.SharedSecret("pull")
		f.server.Store(source)
		synctest.Wait()
		f.server.Remove(source)
		time.Sleep(9 * time.Second)
		f.Expect(f.rule("pull").Deleted).To(BeTrue())
		time.Sleep(2 * time.Second)
		f.Expect(f.rule("pull")).To(BeNil())
	})
}

func TestASecretSyncsSourceIsWatchedOnlyWhileTheSecretSyncExists(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		watches := f.server.OpenWatches()
		sync := &v1alpha1.SecretSync{ObjectMeta: metav1.ObjectMeta{Name: "sync"}, Spec: v1alpha1.SecretSyncSpec{
			SourceNamespace: "platform", SourceSecretName: "token", TargetNamespaces: []string{"*"}, DeletionPolicy: v1alpha1.DeletionRetain,
		}}
		f.server.Store(sync)
		synctest.Wait()
		f.Expect(f.Rules.Current().Get("secretsync/sync").Problem.Reason).To(Equal(v1alpha1.ReasonSourceMissing))
		f.Expect(f.server.OpenWatches()).To(Equal(watches + 1))

		f.server.Remove(sync)
		synctest.Wait()
		f.Expect(f.server.OpenWatches()).To(Equal(watches))
		f.Expect(f.Rules.Current().Retained).To(ConsistOf("secretsync/sync"))
	})
}

func TestARemovedResourcesFinalizerIsRememberedThoughNoReconcileSawIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		app := memoryapi.Application("web")
		app.Finalizers = []string{argocd.ResourcesFinalizer}
		f.server.Store(app)
		app.Finalizers = nil
		f.server.Store(app)
		f.server.Remove(app)
		synctest.Wait()
		last := f.ArgoCD.LastState(app.UID)
		f.Expect(f.ArgoCD.Describe(last).Cascade).To(Equal(plan.Cascade{Seen: true, Off: true}))

		f.Expect(f.ArgoCD.ForgetGone(func(*argocd.Application) bool { return true })).To(BeEmpty())
		f.Expect(f.ArgoCD.ForgetGone(func(*argocd.Application) bool { return false })).To(ConsistOf(app.UID))
		f.Expect(f.ArgoCD.LastState(app.UID)).To(BeNil())
	})
}

func TestALiveApplicationKeepsOnlyItsSecretsAndOneResourceForEachFurtherNamespace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		app := memoryapi.Application("web")
		secret := argocd.Resource{Kind: "Secret", Namespace: "web", Name: "own"}
		elsewhere := argocd.Resource{Kind: "PersistentVolumeClaim", Namespace: "shared", Name: "data"}
		app.Status.Resources = []argocd.Resource{
			{Kind: "Service", Namespace: "web", Name: "a"}, secret, elsewhere, {Kind: "Service", Namespace: "shared", Name: "b"},
		}
		f.server.Store(app)
		synctest.Wait()
		f.Expect(f.ArgoCD.DeployingInto("shared")).To(ConsistOf(HaveField("Status.Resources", ConsistOf(secret, elsewhere))))

		app.DeletionTimestamp = new(metav1.Now())
		f.server.Store(app)
		synctest.Wait()
		f.Expect(f.ArgoCD.Targeting("web")[0].Status.Resources).To(HaveLen(4))
	})
}

func TestRefreshShowsAProjectThatTheWatchHasMissed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		f.server.PauseWatches()
		f.server.Store(&argocd.AppProject{ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: "late"}})
		f.Expect(f.ArgoCD.Config().Projects).To(BeEmpty())
		f.Expect(f.ArgoCD.Refresh(t.Context(), nil)).To(Succeed())
		f.Expect(f.ArgoCD.Config().Projects).To(HaveKey("late"))
	})
}

func TestASecondSourceInANamespaceSharesOneWatchAndLeavesNoGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		watches := f.server.OpenWatches()
		content := func(name string) *rule.Content {
			synctest.Wait()
			return f.Rules.Current().Get(rule.SecretSyncID(name)).Content
		}
		var firstRevision uint64
		for _, name := range []string{"first", "second", "third"} {
			source := memoryapi.SharedSecret(name)
			source.Namespace, source.Labels = "sources", nil
			f.server.Store(source)
			synctest.Wait()
			f.server.Store(&v1alpha1.SecretSync{
				ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.SecretSyncSpec{SourceNamespace: "sources", SourceSecretName: name},
			})
			f.Expect(content(name)).To(HaveField("Data", source.Data))
			f.Expect(f.server.OpenWatches()).To(Equal(watches + 1))
			revision := f.Rules.Current().Get(rule.SecretSyncID("first")).Revision
			firstRevision = cmp.Or(firstRevision, revision)
			f.Expect(revision).To(Equal(firstRevision))
		}
	})
}

func TestAnIgnoredSecretsAnnotationsAreNeverRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		ignored := memoryapi.SharedSecret("tenant")
		ignored.Namespace = "tenant"
		ignored.Annotations = map[string]string{v1alpha1.AnnotationNamespaceSelector: strings.Repeat("a=b,", 4000)}
		f.server.Store(ignored)
		synctest.Wait()
		f.Expect(f.Rules.Current().Ignored).To(HaveLen(1))
		f.Expect(testing.AllocsPerRun(3, func() {
			f.Rules.Rebuild()
			synctest.Wait()
		})).To(BeNumerically("<", 1000), "parsing the selector allocates for each of its terms")
	})
}

func (noDestination) FollowTemplate(context.Context, *rule.Rule) (bool, *rule.Problem) {
	return false, nil
}
