package teardown_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/kit"
)

const managedSet = `metadata: {labels: {berth.dev/managed: "true"}}`

func TestALabelOnTheSetHoldsForItsApplications(t *testing.T) {
	onBothVersions(t, func(k *kit.Kit) {
		set := k.Set("labelled", "")
		app := k.App("inheriting", kit.Unmanaged, kit.OwnedBy(set))
		dissenter := k.App("dissenting", kit.Labelled("berth.dev/managed=false"), kit.OwnedBy(set))
		k.Patch(set, managedSet)
		k.AwaitData("inheriting", pull, "token=one")
		k.Expect(k.Finalizers(app)).To(ConsistOf(generatedFinalizer))
		k.Expect(k.Finalizers(dissenter)).To(BeEmpty())
		k.ExpectNoNamespace("dissenting")

		// The set is gone before its Application is deleted, which is no opt-out.
		k.Delete(set)
		k.AwaitGone(app)
		k.ExpectNoNamespace("inheriting")
		k.Expect(k.Writes()).NotTo(ContainElement(ContainSubstring("applicationsets")))
	})
}

func TestWhatASetAskedForOutlivesIt(t *testing.T) {
	k := withDefaults(t)
	keeping := k.Set("keeping", "metadata: {annotations: {berth.dev/on-delete: keep}}")
	preserving := k.Set("preserving", "spec: {syncPolicy: {preserveResourcesOnDeletion: true}}")
	kept, preserved := seeded(k, "set-kept", kit.OwnedBy(keeping)), seeded(k, "set-preserved", kit.OwnedBy(preserving))
	overruling := seeded(k, "set-overruled", kit.OwnedBy(keeping), kit.Annotated("berth.dev/on-delete=delete"))
	k.Delete(keeping)
	k.Delete(preserving)
	k.AwaitGone(kept)
	k.AwaitGone(preserved)
	k.AwaitGone(overruling)

	k.ExpectKept("set-kept")
	k.ExpectNoSecret("set-kept", pull)
	k.ExpectKept("set-preserved")
	k.ExpectData("set-preserved", pull, "token=one")
	k.ExpectNoNamespace("set-overruled")
}

func TestAFinalizerThatTheTemplateListsIsReleasedOnDeletionOnly(t *testing.T) {
	onBothVersions(t, func(k *kit.Kit) {
		set := k.Set("listing", "spec: {template: {metadata: {finalizers: ["+finalizer+"]}}}")
		// Watches of two kinds have no order, so the set has to be seen first.
		k.Patch(set, managedSet)
		app := seeded(k, "listed-finalizer", kit.Unmanaged, kit.OwnedBy(set), kit.Finalized(finalizer))
		k.Expect(k.Finalizers(app)).To(ConsistOf(finalizer))

		k.Patch(set, "metadata: {labels: null}")
		k.AwaitEvent(app, "Normal ClaimEnded")
		k.AwaitGone(kit.SecretNamed("listed-finalizer", pull))
		k.Expect(k.Finalizers(app)).To(ConsistOf(finalizer))
		k.Close(app)
		k.ExpectKept("listed-finalizer")
	})
}

func TestBerthGivesUpAFinalizerThatKeepsBeingStripped(t *testing.T) {
	k := withShortWaits(t)
	app := seeded(k, "stripped")
	for range 3 {
		k.Eventually(k.Finalizers).WithArguments(app).Should(ConsistOf(finalizer))
		k.Strip(app, finalizer)
	}
	k.AwaitEvent(app, "Warning FinalizerStripped", "metadata.finalizers")
	k.Expect(k.Finalizers(app)).To(BeEmpty())
	k.ExpectData("stripped", pull, "token=one")

	k.Close(app)
	k.AwaitEvent(app, "Normal DeletionScheduled", "vanished")
	k.AwaitGone(kit.NamespaceNamed("stripped"))
}

func TestAKeepCountsThoughTheSetIsDeletedRightAfter(t *testing.T) {
	k := withDefaults(t)
	set := k.Set("hurried", "")
	var apps []*argocd.Application
	for i := range 8 {
		apps = append(apps, k.Preview(fmt.Sprint("hurried-", i), kit.OwnedBy(set)))
	}
	k.Patch(set, "metadata: {annotations: {berth.dev/on-delete: keep}}")
	k.Delete(set)
	for _, app := range apps {
		k.AwaitGone(app)
		k.ExpectKept(app.Name)
	}
}
