package teardown_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
)

// strayKey is a piece of metadata in YAML, the key in it, and what the Warning should suggest.
type strayKey struct{ metadata, key, suggestion string }

func TestAStrayKeyOnAnApplicationKeepsTheNamespace(t *testing.T) {
	each(t, withDefaults, map[string]strayKey{
		"stray-misspelt":  {"annotations: {berth.dev/ondelete: keep}", "berth.dev/ondelete", "berth.dev/on-delete"},
		"stray-grace":     {"annotations: {berth.dev/grace_period: 7d}", "berth.dev/grace_period", "berth.dev/grace-period"},
		"stray-misplaced": {`labels: {berth.dev/protected: "true"}`, "berth.dev/protected", "Namespace"},
	}, func(k *kit.Kit, name string, stray strayKey) {
		app := seeded(k, name, kit.Annotated("berth.dev/on-delete=force"))
		k.Patch(app, "metadata: {"+stray.metadata+"}")
		k.AwaitEvent(app, "Warning InvalidValue", stray.key, stray.suggestion)
		expectServed(k, name)
		k.Close(app)
		k.ExpectKept(name)
		k.AwaitEvent(app, "Normal NamespaceKept", stray.key)
	})
}

func TestAStrayKeyOnTheNamespaceKeepsIt(t *testing.T) {
	each(t, withDefaults, map[string]strayKey{
		"stray-domain": {`labels: {berth.io/on-delete: keep}`, "berth.io/on-delete", "berth.dev/on-delete"},
		"stray-period": {"annotations: {berth.dev/grace-period: 7d}", "berth.dev/grace-period", "Application"},
	}, func(k *kit.Kit, name string, stray strayKey) {
		app, ns := seeded(k, name, kit.Annotated("berth.dev/on-delete=force")), kit.NamespaceNamed(name)
		k.Patch(ns, "metadata: {"+stray.metadata+"}")
		k.AwaitEvent(ns, "Warning InvalidValue", stray.key, stray.suggestion)
		expectServed(k, name)
		k.Close(app)
		k.ExpectKept(name)
		k.AwaitEvent(app, "Normal NamespaceKept", stray.key)
	})
}

func TestAKeepThatIsALabelInsteadOfAnAnnotationCounts(t *testing.T) {
	k := withDefaults(t)
	onApp, onNamespace := seeded(k, "label-on-app", kit.Labelled("berth.dev/on-delete=keep")), seeded(k, "label-on-namespace")
	k.Patch(kit.NamespaceNamed("label-on-namespace"), `metadata: {labels: {berth.dev/keep-until: "2999-01-01"}}`)
	k.Close(onApp)
	k.Close(onNamespace)
	k.ExpectKept("label-on-app")
	k.ExpectKept("label-on-namespace")
}

func TestAStrayKeyOnASetOutlivesIt(t *testing.T) {
	k := withDefaults(t)
	set := k.Set("stray-set", "metadata: {annotations: {berth.dev/on_delete: keep}}")
	app := seeded(k, "stray-set", kit.OwnedBy(set), kit.Annotated("berth.dev/on-delete=force"))
	k.AwaitEvent(app, "Warning InvalidValue", "berth.dev/on_delete", "berth.dev/on-delete", "ApplicationSet")
	k.Delete(set)
	k.AwaitGone(app)
	k.ExpectKept("stray-set")
	k.AwaitEvent(app, "Normal NamespaceKept", "berth.dev/on_delete")
}

func TestAStrayKeyOfAnEarlierApplicationIsRemembered(t *testing.T) {
	k := withDefaults(t)
	first := seeded(k, "stray-earlier-db", kit.Into("stray-earlier"), kit.Annotated("berth.dev/ondelete=keep"))
	last := seeded(k, "stray-earlier-web", kit.Into("stray-earlier"))
	k.Close(first)
	k.Close(last)
	k.ExpectKept("stray-earlier")
}

func TestAKeyThatIsTakenOffOrIsNotBerthsKeepsNothing(t *testing.T) {
	k := withDefaults(t)
	app := seeded(k, "stray-mended", kit.Annotated("berth.dev/ondelete=keep", "example.com/berth.dev=keep", "notberth.dev/on-delete=keep"))
	k.AwaitEvent(app, "Warning InvalidValue", "berth.dev/ondelete")
	k.Patch(app, "metadata: {annotations: {berth.dev/ondelete: null}}")
	k.Close(app)
	k.ExpectNoNamespace("stray-mended")
	k.Expect(k.Events(app)).NotTo(ContainElement(ContainSubstring("notberth.dev")))
}
