package teardown_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
)

func TestAProtectedNamespaceIsNeverClaimed(t *testing.T) {
	k := withDefaults(t)
	k.Namespace("vault-keys")
	k.Namespace("marked", "berth.dev/protected=Yes")
	k.Namespace("garbled", "berth.dev/protected=maybe")
	k.Apply(`{apiVersion: v1, kind: Namespace, metadata: {name: annotated, annotations: {berth.dev/protected: " TRUE\r\n"}}}`)
	// A remote cluster has namespaces of its own under the names of the hub's.
	there := k.Destination()
	there.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: argocd}}")
	for _, name := range []string{"default", "kube-system", "kube-public", "argocd", "berth-system", "vault-keys", "marked", "garbled", "annotated"} {
		app := k.App("protected-"+name, kit.Into(name), kit.Annotated("berth.dev/on-delete=force"))
		k.AwaitEvent(app, "Warning ClaimRefused", name, "protected")
		k.Expect(k.Finalizers(app)).To(BeEmpty())
		k.Close(app)
		k.Expect(there.Record(name)).To(BeNil())
		there.ExpectKept(name)
		if name != "berth-system" || kit.Remote() {
			there.ExpectNoSecret(name, pull)
		}
	}
}

func TestTheLocalTwinOfARemoteDestinationIsLeftAlone(t *testing.T) {
	k := withDefaults(t)
	k.Namespace("twin")
	for name, cluster := range map[string]kit.AppOption{
		"twin-url": kit.OnCluster("https://elsewhere.example", ""), "twin-name": kit.OnCluster("", "unknown"),
	} {
		app := k.App(name, kit.Into("twin"), cluster)
		k.AwaitEvent(app, "Warning ClaimRefused")
		k.Close(app)
	}
	k.ExpectKept("twin")
	k.ExpectNoSecret("twin", pull)
}

func TestAClusterIsKnownByItsName(t *testing.T) {
	k := withDefaults(t)
	seeded(k, "by-name", kit.OnCluster("", k.DestinationName()))
}

func TestThisClusterIsKnownByItsOtherURLs(t *testing.T) {
	k := withDefaults(t).HubOnly("--local-servers lists the hub's URLs")
	seeded(k, "by-url", kit.OnCluster("https://here.example", ""))
}

func TestThisClusterCanBeKnownByAnARN(t *testing.T) {
	k := withDefaults(t).HubOnly("only --local-servers can give an ARN a meaning")
	clusterSecret(k, "eks", arn)
	seeded(k, "by-arn", kit.OnCluster(arn, ""))
	seeded(k, "by-arn-name", kit.OnCluster("", "eks"))
	k.AwaitEvent(k.App("by-other-arn", kit.OnCluster(arn+"-not", "")), "Warning ClaimRefused")
	k.ExpectNoNamespace("by-other-arn")
}

func TestClusterSecretsDecideWhatANameMeans(t *testing.T) {
	k := withOwnCluster(t).HubOnly("the names in question are the hub's")
	clusterSecret(k, "in-cluster", "https://elsewhere.example")
	k.Run()
	stolen, renamed := k.App("stolen", kit.OnCluster("", "in-cluster")), k.App("renamed", kit.OnCluster("", "home"))
	k.AwaitEvent(stolen, "Warning ClaimRefused")
	k.AwaitEvent(renamed, "Warning ClaimRefused")

	clusterSecret(k, "home", kit.InCluster)
	k.AwaitClaim(renamed)
	k.ExpectNoNamespace("stolen")
}

func TestAClaimFollowsAsSoonAsTheProjectPermitsIt(t *testing.T) {
	onBothVersions(t, func(k *kit.Kit) {
		app := k.App("late", kit.InProject("late"))
		k.AwaitEvent(app, "Warning ClaimRefused", `"late"`)
		project := k.Project("late", `{destinations: [{server: "*", namespace: "other-*"}]}`)
		k.AwaitEvent(app, "Warning ClaimRefused", "destination")
		k.ExpectNoNamespace("late")

		k.Shared("late", "berth.dev/projects=late")
		k.Patch(project, `spec: {destinations: [{server: "*", namespace: "la*"}]}`)
		k.AwaitData("late", "late", "token=one")
	})
}

func TestAProjectThatForbidsNamespacesGetsNoneCreatedOrDeleted(t *testing.T) {
	k := withDefaults(t)
	k.Project("no-namespaces", "{clusterResourceWhitelist: []}")
	app := k.App("no-namespaces", kit.InProject("no-namespaces"))
	k.AwaitEvent(app, "Warning ClaimWaiting", "clusterResourceWhitelist")
	k.Namespace("no-namespaces")
	k.AwaitData("no-namespaces", pull, "token=one")
	k.Close(app)
	k.ExpectKept("no-namespaces")
	k.ExpectNoSecret("no-namespaces", pull)
}

func TestAProjectThatForbidsSecretsGetsNone(t *testing.T) {
	k := withDefaults(t)
	k.Project("no-secrets", `{namespaceResourceBlacklist: [{group: "", kind: Secret}]}`)
	app := k.Preview("no-secrets", kit.InProject("no-secrets"))
	k.AwaitEvent(app, "Warning NotSeeded", "Secret")
	k.ExpectNoSecret("no-secrets", pull)
}

func TestArgoCD3LimitsNamespacesByName(t *testing.T) {
	t.Parallel()
	k := withPull(clusters["argocd3"](t))
	k.Project("named", `{clusterResourceWhitelist: [{group: "", kind: Namespace, name: "named-*"}]}`)
	seeded(k, "named-in", kit.InProject("named"))
	k.AwaitEvent(k.App("unnamed", kit.InProject("named")), "Warning ClaimWaiting")
	k.ExpectNoNamespace("unnamed")
}

func TestAGlobalProjectIsMergedIn(t *testing.T) {
	k := withDefaults(t)
	k.Project("global", `{destinations: [{server: "*", namespace: "global-*"}]}`)
	k.Patch(k.Project("member", "{destinations: [], clusterResourceWhitelist: []}"), "metadata: {labels: {inherits: global}}")
	app := k.App("global-member", kit.InProject("member"))
	k.AwaitEvent(app, "Warning ClaimRefused")
	k.Apply(`
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, namespace: argocd}
data:
  globalProjects: |
    - {projectName: global, labelSelector: {matchLabels: {inherits: global}}}`)
	k.AwaitClaim(app)
}

func TestAnApplicationInAnyNamespaceNeedsItsProjectsLeave(t *testing.T) {
	k := withDefaults(t)
	k.HubNamespace("team-apps")
	project := k.Project("anywhere", "{}")
	app := k.App("anywhere", kit.StoredIn("team-apps"), kit.InProject("anywhere"))
	k.AwaitEvent(app, "Warning ClaimRefused", "sourceNamespaces")
	k.Patch(project, "spec: {sourceNamespaces: [team-*]}")
	k.AwaitData("anywhere", pull, "token=one")
	k.Close(app)
	k.ExpectNoNamespace("anywhere")
}

func TestOnlyTheListedProjectsAreServed(t *testing.T) {
	k := withShortWaits(t)
	k.Project("preview-web", "{}")
	k.Project("production", "{}")
	seeded(k, "listed", kit.InProject("preview-web"))
	k.AwaitEvent(k.App("unlisted", kit.InProject("production")), "Warning ClaimRefused", "--projects")
	k.ExpectNoNamespace("unlisted")
}

func TestABadDestinationIsNamedInPlainText(t *testing.T) {
	k := withDefaults(t)
	k.AwaitEvent(k.App("nameless", kit.Into("")), "Warning ClaimRefused", "spec.destination.namespace")
	app := k.App("misnamed", kit.Into("../Web\x1b[2J\n"), kit.Finalized(finalizer))
	k.AwaitEvent(app, "Warning ClaimRefused", `../Web\x1b[2J\n`)
	k.Close(app)
}

func TestAnUnreadableValueKeepsTheNamespace(t *testing.T) {
	k := withDefaults(t)
	for name, annotation := range map[string][2]string{
		"bad-word": {"berth.dev/on-delete=retain", "delete, keep or force"}, "bad-time": {"berth.dev/grace-period=30", "30m"},
	} {
		app := seeded(k, name, kit.Annotated(annotation[0]))
		k.AwaitEvent(app, "Warning InvalidValue", "berth.dev/", annotation[1])
		k.Close(app)
		k.ExpectKept(name)
	}
}
