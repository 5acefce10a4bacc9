package teardown_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
)

func TestAnApplicationThatDeploysIntoTheNamespaceHoldsItUntilItStops(t *testing.T) {
	each(t, withDefaults, map[string][]kit.AppOption{
		"used-from-elsewhere": {kit.Unmanaged, kit.Into("default")},
		"used-from-nowhere":   {kit.Unmanaged, kit.Into("")},
		"used-by-a-preview":   nil,
	}, func(k *kit.Kit, name string, options []kit.AppOption) {
		app, other := seeded(k, name, kit.Annotated("berth.dev/on-delete=force")), k.App(name+"-other", options...)
		k.Deployed(other, volume(k, name, ""))
		k.Close(app)
		k.ExpectKept(name)
		k.AwaitEvent(app, "Normal DeletionScheduled", "argocd/"+other.Name)

		k.Deployed(other)
		k.AwaitGone(kit.NamespaceNamed(name))
	})
}

func TestAnApplicationThatDeploysTheNamespaceItselfKeepsItForGood(t *testing.T) {
	k := withShortWaits(t)
	app, other := seeded(k, "declared"), k.App("declarer", kit.Unmanaged, kit.Into(""))
	k.Deployed(other, kit.NamespaceNamed("declared"))
	k.Close(app)
	k.AwaitEvent(app, "Normal NamespaceKept", "argocd/declarer", "--settle")
	k.ExpectKept("declared")
	k.Expect(k.Record("declared").IsKept()).To(BeTrue())
}

func TestAnApplicationThatDeploysToAnotherClusterIsNoUser(t *testing.T) {
	k := withDefaults(t)
	app := seeded(k, "namesake")
	other := k.App("namesake-remote", kit.Unmanaged, kit.Into("default"), kit.OnCluster("https://elsewhere.example", ""))
	k.Deployed(other, kit.NamespaceNamed("namesake"), kit.SecretNamed("namesake", "remote"))
	k.Close(app)
	k.ExpectNoNamespace("namesake")
}
