package teardown_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
)

func TestRemovingArgoCDKeepsEveryNamespaceAndCopy(t *testing.T) {
	t.Parallel()
	crds := []string{"delete", "crd", "applications.argoproj.io", "applicationsets.argoproj.io", "appprojects.argoproj.io"}
	for name, removal := range map[string][]string{"crds": crds, "namespace": {"delete", "namespace", "argocd"}} {
		t.Run(name, func(t *testing.T) {
			k := withOwnCluster(t)
			controller := k.Run("--settle=0")
			seeded(k, "plain", kit.Annotated("berth.dev/on-delete=force"))
			seeded(k, "generated", kit.OwnedBy(k.Set("set", "")))

			// kubectl waits until they are gone, which takes Berth's release.
			_, err := k.Kubectl(k.Ctx, append(removal, "--timeout="+kit.Patience.String())...)
			k.Must(err)
			k.Must(k.InstallAbridgedArgoCD(k.Ctx, 2))
			k.RegisterDestination()
			seeded(k, "afterwards")
			k.Settle(controller)
			for _, name := range []string{"plain", "generated"} {
				k.ExpectKept(name)
				k.ExpectData(name, pull, "token=one")
				k.Expect(k.Record(name).Active()).To(BeFalse())
			}
		})
	}
}

func TestAReinstallWhileBerthIsDownKeepsEveryNamespace(t *testing.T) {
	k := withOwnCluster(t)
	first := k.Run()
	app := seeded(k, "before")
	k.Must(first.Stop())
	k.Strip(app, finalizer)
	_, err := k.Kubectl(k.Ctx, "delete", "crd", "applications.argoproj.io")
	k.Must(err)
	k.Must(k.InstallAbridgedArgoCD(k.Ctx, 3))

	k.Settle(k.Run("--settle=0"))
	k.AwaitEvent(app, "Normal NamespaceKept", "reinstalled")
	k.ExpectKept("before")
	k.ExpectData("before", pull, "token=one")
}
