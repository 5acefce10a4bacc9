package teardown_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/kit"
)

func TestTheLastOneOutDeletes(t *testing.T) {
	k := withDefaults(t)
	k.Shared("only-api", "berth.dev/application-selector=part=api")
	web, api := seeded(k, "pair-web", kit.Into("pair")), seeded(k, "pair-api", kit.Into("pair"), kit.Labelled("part=api"))
	k.AwaitData("pair", "only-api", "token=one")

	k.Close(api)
	k.ExpectKept("pair")
	k.ExpectData("pair", pull, "token=one")
	k.ExpectNoSecret("pair", "only-api")
	k.AwaitEvent(api, "Normal ClaimEnded", "argocd/pair-web")
	k.Expect(k.Scrape(k.Controller).Sum("berth_teardowns_total", `outcome="shared"`)).To(BeNumerically(">=", 1))

	k.Close(web)
	k.ExpectNoNamespace("pair")
}

func TestApplicationsThatLeaveTogetherDelete(t *testing.T) {
	k := withDefaults(t)
	var apps []*argocd.Application
	for i := range 5 {
		apps = append(apps, k.Preview(fmt.Sprint("together-", i), kit.Into("together")))
	}
	for _, app := range apps {
		k.Delete(app)
	}
	for _, app := range apps {
		k.AwaitGone(app)
	}
	k.ExpectNoNamespace("together")
}

func TestAnEarlierKeepIsRemembered(t *testing.T) {
	k := withDefaults(t)
	keeper := seeded(k, "wish-db", kit.Into("wish"), kit.Annotated("berth.dev/on-delete=keep"))
	last := seeded(k, "wish-web", kit.Into("wish"), kit.Annotated("berth.dev/on-delete=force"))
	k.Close(keeper)
	k.Close(last)
	k.ExpectKept("wish")
	k.AwaitEvent(last, "Normal NamespaceKept", "argocd/wish-db")
}

func TestAnUnmanagedApplicationHoldsTheNamespaceUntilItLeaves(t *testing.T) {
	k := withDefaults(t)
	app, other := seeded(k, "visited"), k.App("visitor", kit.Into("visited"), kit.Unmanaged)
	k.Close(app)
	k.ExpectKept("visited")
	k.ExpectNoSecret("visited", pull)
	k.AwaitEvent(app, "Normal DeletionScheduled", "argocd/visitor")

	k.Close(other)
	k.AwaitGone(kit.NamespaceNamed("visited"))
}

func TestANamespaceThatStaysInUseIsKeptForGood(t *testing.T) {
	t.Parallel()
	for name, use := range map[string]func(k *kit.Kit, name string){
		"targeted": func(k *kit.Kit, name string) { k.App(name+"-other", kit.Into(name), kit.Unmanaged) },
		"home":     func(k *kit.Kit, name string) { k.App("resident", kit.StoredIn(name), kit.Unmanaged) },
		"source": func(k *kit.Kit, name string) {
			k.Secret(name, "origin", "a=b")
			k.AwaitStatus(k.Sync(name, "sourceNamespace: "+name+", sourceSecretName: origin, targetNamespaces: [nowhere]"), "Synced", 0, 0, 0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			k := withShortWaits(t)
			if name != "targeted" {
				k = k.HubOnly("Applications and sources are stored only there")
			}
			name := "in-use-" + name
			app := seeded(k, name, kit.Annotated("berth.dev/on-delete=force"))
			use(k, name)
			k.Close(app)
			k.AwaitEvent(app, "Normal NamespaceKept", "--settle")
			k.ExpectKept(name)
			k.Expect(k.Record(name).IsKept()).To(BeTrue())
		})
	}
}
