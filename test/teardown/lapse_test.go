package teardown_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
)

func TestALiveApplicationThatLeavesKeepsItsNamespace(t *testing.T) {
	k := withDefaults(t)
	k.Project("narrow", "{destinations: []}")
	for name, patch := range map[string]string{
		"unlabelled": `metadata: {labels: {berth.dev/managed: null}}`,
		"opted-out":  `metadata: {labels: {berth.dev/managed: "No"}}`,
		"emigrated":  `spec: {destination: {server: "https://elsewhere.example"}}`,
		"demoted":    `spec: {project: narrow}`,
	} {
		app := seeded(k, name)
		k.Patch(app, patch)
		k.Eventually(k.Finalizers).WithArguments(app).Should(BeEmpty(), name)
		// The finalizer of an Application that has moved is released by the plan for its new destination, which does not wait for the old copies.
		k.AwaitGone(kit.SecretNamed(name, pull))
		k.AwaitEvent(app, "Normal ClaimEnded", "forgotten")
		k.Close(app)
		k.ExpectKept(name)
	}
}

func TestAnApplicationThatMovesTakesOnlyItsNewNamespaceAlong(t *testing.T) {
	k := withDefaults(t)
	app := seeded(k, "moving", kit.Into("moved-from"))
	k.Patch(app, "spec: {destination: {namespace: moved-to}}")
	k.AwaitData("moved-to", pull, "token=one")
	k.AwaitGone(kit.SecretNamed("moved-from", pull))
	k.Close(app)
	k.ExpectNoNamespace("moved-to")
	k.ExpectKept("moved-from")
}

func TestOptingInAgainRestoresTheOwnership(t *testing.T) {
	k := withShortWaits(t)
	app := seeded(k, "again")
	k.Patch(app, `metadata: {labels: {berth.dev/managed: "false"}}`)
	k.Eventually(k.Finalizers).WithArguments(app).Should(BeEmpty())
	k.Patch(app, `metadata: {labels: {berth.dev/managed: "true"}}`)
	k.AwaitClaim(app)
	k.Close(app)
	k.ExpectNoNamespace("again")
}

func TestTheRecordStandsInForAProjectThatGoesWithItsApplication(t *testing.T) {
	k := withDefaults(t)
	project := k.Project("fleeting", "{}")
	app := seeded(k, "fleeting", kit.InProject("fleeting"), kit.Finalized(resourcesFinalizer))
	k.Delete(app)
	// Watches of two kinds have no order, so the deletion has to be seen first.
	k.Delete(kit.SecretNamed("fleeting", pull))
	k.AwaitData("fleeting", pull, "token=one")
	k.Delete(project)
	k.Strip(app, resourcesFinalizer)
	k.AwaitGone(app)
	k.ExpectNoNamespace("fleeting")
}
