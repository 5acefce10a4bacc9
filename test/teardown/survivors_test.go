package teardown_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/test/kit"
)

func TestAnObjectOfAnyKindThatSurvivesTheCascadeKeepsTheNamespace(t *testing.T) {
	k := withDefaults(t)
	app := seeded(k, "rollout", kit.Finalized(resourcesFinalizer))
	rollout, _ := customResource(k, "Rollout", "rollout", "")
	settings := k.ConfigMap("rollout", "settings", "")
	k.Deployed(app, settings, rollout)
	cascade(k, app, settings)
	k.ExpectKept("rollout")
	k.ExpectData("rollout", pull, "token=one")
	k.AwaitEvent(app, "Normal NamespaceKept", "Rollout/main")
}

func TestASurvivorOfAnEarlierApplicationCountsWhileItIsThere(t *testing.T) {
	each(t, withDefaults, map[string]bool{"outlived-stays": true, "outlived-goes": false}, func(k *kit.Kit, name string, stays bool) {
		first, last := seeded(k, name+"-db", kit.Into(name), kit.Finalized(resourcesFinalizer)), seeded(k, name+"-web", kit.Into(name))
		state := k.ConfigMap(name, "state", "")
		k.Deployed(first, state)
		cascade(k, first)
		if !stays {
			k.Delete(state)
		}
		k.Close(last)
		k.Expect(k.Live(name)).To(Equal(stays))
	})
}

func TestHooksAreNoSurvivors(t *testing.T) {
	k := withDefaults(t)
	app := seeded(k, "hooked", kit.Finalized(resourcesFinalizer))
	settings := k.ConfigMap("hooked", "settings", "")
	k.Deployed(app, settings, k.FetchNamespace("hooked"),
		k.ConfigMap("hooked", "migration", "argocd.argoproj.io/hook: PreSync"),
		k.ConfigMap("hooked", "chart-test", "helm.sh/hook: pre-install"))
	cascade(k, app, settings)
	k.ExpectNoNamespace("hooked")
}

func TestAnObjectThatIsMadeAnewIsNoSurvivor(t *testing.T) {
	k := withDefaults(t)
	app := seeded(k, "anew", kit.Finalized(resourcesFinalizer))
	lock := k.ConfigMap("anew", "lock", "")
	k.Deployed(app, lock)
	k.Delete(app)
	k.Delete(lock)
	k.Exists(app)
	// Timestamps have whole seconds.
	k.Eventually(time.Now).Should(BeTemporally(">", app.DeletionTimestamp.Add(time.Second)))
	k.ConfigMap("anew", "lock", "")
	k.Strip(app, resourcesFinalizer)
	k.AwaitGone(app)
	k.ExpectNoNamespace("anew")
}

func TestTheDefaultServiceAccountIsNoSurvivor(t *testing.T) {
	k := withDefaults(t)
	app := seeded(k, "account", kit.Finalized(resourcesFinalizer))
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "account", Name: "default"}}
	k.Eventually(k.Exists).WithArguments(account).Should(BeTrue())
	k.Deployed(app, account)
	k.Delete(app)
	// Kubernetes makes it again at once, most often within the second of the deletion.
	k.Delete(account)
	k.Eventually(k.Exists).WithArguments(account).Should(BeTrue())
	k.Strip(app, resourcesFinalizer)
	k.AwaitGone(app)
	k.ExpectNoNamespace("account")
}

func TestAKindThatIsNoLongerServedKeepsNothing(t *testing.T) {
	k := withDefaults(t)
	// The first teardown has Berth read the kind while it is still served.
	first, last := seeded(k, "retired-1", kit.Into("retired"), kit.Finalized(resourcesFinalizer)), seeded(k, "retired-2", kit.Into("retired"), kit.Finalized(resourcesFinalizer))
	widget, crd := customResource(k, "Widget", "retired", deleteFalse)
	unknown := &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: "never.example.com/v1", Kind: "Gadget"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "retired", Name: "main"},
	}
	k.Deployed(first, widget)
	k.Deployed(last, widget, unknown)
	cascade(k, first)

	k.Delete(crd)
	k.AwaitGone(crd)
	cascade(k, last)
	k.ExpectNoNamespace("retired")
}
