package teardown_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
)

const (
	deleteFalse   = "argocd.argoproj.io/sync-options: Delete=false"
	deleteConfirm = `argocd.argoproj.io/sync-options: "Prune=false,Delete=confirm"`
	helmKeep      = "helm.sh/resource-policy: keep"
)

func TestAMarkedCustomResourceKeepsTheVolumeThatItOwns(t *testing.T) {
	k := withDefaults(t)
	app := seeded(k, "operator", kit.Finalized(resourcesFinalizer))
	database, _ := customResource(k, "Database", "operator", deleteFalse)
	k.Deployed(app, database)
	data := volume(k, "operator", "")
	k.Patch(data, fmt.Sprintf("metadata: {ownerReferences: [{apiVersion: operator.example.com/v1, kind: Database, name: main, uid: %s}]}", database.GetUID()))

	cascade(k, app)
	k.ExpectKept("operator")
	k.Expect(k.Exists(data)).To(BeTrue())
	k.AwaitEvent(app, "Normal NamespaceKept", "Database main")
}

func TestEachMarkOnADeployedObjectKeepsTheNamespace(t *testing.T) {
	marks := map[string]string{"object-false": deleteFalse, "object-confirm": deleteConfirm, "object-helm": helmKeep}
	each(t, withDefaults, marks, func(k *kit.Kit, name, mark string) {
		app := seeded(k, name)
		k.Deployed(app, k.ConfigMap(name, "plain", ""), k.ConfigMap(name, "state", mark))
		k.Close(app)
		k.ExpectKept(name)
		k.AwaitEvent(app, "Normal NamespaceKept", "ConfigMap state")
	})
}

func TestEachMarkOnTheNamespaceKeepsIt(t *testing.T) {
	marks := map[string]string{"itself-false": deleteFalse, "itself-confirm": deleteConfirm, "itself-helm": helmKeep}
	each(t, withDefaults, marks, func(k *kit.Kit, name, mark string) {
		app := seeded(k, name)
		k.Patch(kit.NamespaceNamed(name), "metadata: {annotations: {"+mark+"}}")
		k.Close(app)
		k.ExpectKept(name)
		k.AwaitEvent(app, "Normal NamespaceKept", "Namespace "+name, "marked")
	})
}

func TestForceOverridesMarksAndSurvivors(t *testing.T) {
	k := withDefaults(t)
	app := seeded(k, "overridden", kit.Annotated("berth.dev/on-delete=force"), kit.Finalized(resourcesFinalizer))
	k.Patch(kit.NamespaceNamed("overridden"), "metadata: {annotations: {"+deleteFalse+"}}")
	k.Deployed(app, k.ConfigMap("overridden", "marked", helmKeep), k.ConfigMap("overridden", "survivor", ""))
	cascade(k, app)
	k.ExpectNoNamespace("overridden")
}

func TestAMarkedObjectOfAnEarlierApplicationCountsWhileItIsThere(t *testing.T) {
	each(t, withDefaults, map[string]bool{"earlier-stays": true, "earlier-goes": false}, func(k *kit.Kit, name string, stays bool) {
		first, last := seeded(k, name+"-db", kit.Into(name)), seeded(k, name+"-web", kit.Into(name))
		state := k.ConfigMap(name, "state", deleteFalse)
		k.Deployed(first, state)
		k.Close(first)
		if !stays {
			k.Delete(state)
		}
		k.Close(last)
		k.Expect(k.Live(name)).To(Equal(stays))
		if stays {
			k.AwaitEvent(last, "Normal NamespaceKept", "ConfigMap state")
		}
	})
}

func TestAMarkThatArrivesBeforeAScheduledDeletionCounts(t *testing.T) {
	k := withDefaults(t)
	app, ns := seeded(k, "marked-late"), kit.NamespaceNamed("marked-late")
	database, _ := customResource(k, "Database", "marked-late", "")
	k.Deployed(app, database)
	k.Patch(ns, keepUntil("2999-01-01"))
	k.Close(app)

	k.Patch(database, "metadata: {annotations: {"+helmKeep+"}}")
	k.Patch(ns, undoKeepUntil)
	k.AwaitEvent(ns, "Normal NamespaceKept", "Database main")
	k.ExpectKept("marked-late")
}

func TestOtherSyncOptionsAndMarksElsewhereKeepNothing(t *testing.T) {
	k := withDefaults(t)
	app := seeded(k, "unmarked")
	k.Patch(kit.NamespaceNamed("unmarked"), "metadata: {annotations: {argocd.argoproj.io/sync-options: Prune=false}}")
	k.Namespace("unmarked-other")
	k.Deployed(app,
		k.ConfigMap("unmarked", "not-pruned", "argocd.argoproj.io/sync-options: Prune=false"),
		k.ConfigMap("unmarked-other", "by-hand", deleteFalse))
	k.Close(app)
	k.ExpectNoNamespace("unmarked")
}

func TestAMarkOnACopyKeepsNothing(t *testing.T) {
	each(t, withDefaults, map[string]string{"copy-at-once": "0", "copy-after-grace": "1s"}, func(k *kit.Kit, name, grace string) {
		k.Secret("berth-system", name, "token=one")
		k.Sync(name, fmt.Sprintf("sourceNamespace: berth-system, sourceSecretName: %[1]s, targetNamespaces: [%[1]s]", name))
		app := seeded(k, name, kit.Annotated("berth.dev/grace-period="+grace), kit.Finalized(resourcesFinalizer))
		k.Patch(k.AwaitData(name, name, "token=one"), "metadata: {annotations: {"+deleteFalse+", "+helmKeep+"}}")
		own := k.Secret(name, "own", "a=b")
		k.Deployed(app, own)
		cascade(k, app, own)
		k.AwaitGone(kit.NamespaceNamed(name))
	})
}
