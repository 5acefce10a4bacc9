package templates_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
)

func TestObjectsGoWhenTheTemplateDropsThemStopsSelectingOrIsDeleted(t *testing.T) {
	const name = "removal"
	k := arrange(t, name)
	leaving := k.Namespace(name+"-leaving", "test="+name)
	awaitStatus(k, template(k, name, labelled(name), shippedKinds...), "Synced", 2, 0)
	staying, left := awaitObjects(k, name, shippedKinds...), awaitObjects(k, leaving.Name, shippedKinds...)

	k.Patch(leaving, "metadata: {labels: {test: null}}")
	awaitAllGone(k, left...)
	smaller := template(k, name, labelled(name), shippedKinds[2:]...)
	awaitAllGone(k, staying[:2]...)
	expectUnchanged(k, staying[2:]...)
	k.Delete(smaller)
	awaitAllGone(k, staying...)
}

func TestObjectsGoWhenALiveApplicationIsNoLongerSelected(t *testing.T) {
	t.Parallel()
	const name = "unselected"
	k := shared(t)
	template(k, name, applications(name), policy)
	app := k.Preview(name, kit.Labelled("test="+name))
	objects := awaitObjects(k, name, policy)
	k.Patch(app, "metadata: {labels: {test: null}}")
	awaitAllGone(k, objects...)
}

func TestRetainedObjectsOutliveTheTemplate(t *testing.T) {
	const name = "retain"
	k := arrange(t, name)
	retaining := template(k, name, labelled(name)+", deletionPolicy: Retain", shippedKinds...)
	awaitStatus(k, retaining, "Synced", 1, 0)
	objects := awaitObjects(k, name, shippedKinds...)
	k.Delete(retaining)
	awaitPass(k, name)
	expectUnchanged(k, objects...)
}

func TestProtectedAndIsolatedNamespacesGetNothingAndLoseNothing(t *testing.T) {
	t.Parallel()
	for _, mark := range []string{"protected", "isolated"} {
		t.Run(mark, func(t *testing.T) {
			k := arrange(t, mark)
			k.Namespace(mark+"-early", "test="+mark, "berth.dev/"+mark+"=true")
			marked := template(k, mark, labelled(mark)+", targetNamespaces: [kube-system], generatedSecrets: [{name: db, keys: [password]}]", policy)
			awaitStatus(k, marked, "Synced", 1, 0)
			for _, namespace := range []string{mark + "-early", "kube-system"} {
				expectNone(k, namespace, policy)
				k.ExpectNoSecret(namespace, "db")
			}

			objects := awaitObjects(k, mark, policy)
			k.Patch(kit.NamespaceNamed(mark), `metadata: {labels: {berth.dev/`+mark+`: "true"}}`)
			awaitStatus(k, marked, "Synced", 0, 0)
			expectUnchanged(k, objects...)
			k.Expect(k.Data(mark, "db")).To(HaveKey("password"))
		})
	}
}

func TestAProjectThatForbidsTheKindsDoesNotLimitATemplate(t *testing.T) {
	t.Parallel()
	const name = "forbidding"
	k := shared(t)
	k.Project(name, `namespaceResourceBlacklist: [{group: "*", kind: "*"}]`)
	forbidden := template(k, name, "targetApplications: {projects: ["+name+"]}, generatedSecrets: [{name: db, keys: [password]}]", shippedKinds...)
	k.Preview(name, kit.InProject(name))
	awaitStatus(k, forbidden, "Synced", 1, 0)
	awaitObjects(k, name, shippedKinds...)
	k.Expect(k.Data(name, "db")).To(HaveKey("password"))
}

func TestTheEndOfAClaimRemovesOnlyRoleBindings(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ targets, annotation string }{
		"ended-kept":     {applications("ended-kept"), "berth.dev/on-delete=keep"},
		"ended-grace":    {applications("ended-grace"), "berth.dev/grace-period=1h"},
		"ended-by-label": {"targetNamespaceSelector: {matchLabels: {berth.dev/claimed: 'true', kubernetes.io/metadata.name: ended-by-label}}", "berth.dev/on-delete=keep"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k := shared(t)
			ended := template(k, name, c.targets+database, shippedKinds...)
			app := k.Preview(name, kit.Labelled("test="+name), kit.Annotated(c.annotation))
			awaitStatus(k, ended, "Synced", 1, 0)
			objects, password := awaitObjects(k, name, quota, limits, policy, settings, account), k.Data(name, "db")
			access := awaitObjects(k, name, binding)[0]

			k.Close(app)
			k.AwaitGone(access)
			awaitStatus(k, ended, "Synced", 0, 0)
			expectUnchanged(k, objects...)
			k.Delete(ended)
			awaitPass(k, name)
			expectUnchanged(k, objects...)

			// The preview is opened again.
			k.Preview(name, kit.Labelled("test="+name))
			awaitStatus(k, template(k, name, c.targets+database, shippedKinds...), "Synced", 1, 0)
			k.Expect(k.Data(name, "db")).To(And(HaveKey("password"), Equal(password)))
		})
	}
}

func TestTheObjectsOfADeletedPreviewGoOnlyWithItsNamespace(t *testing.T) {
	t.Parallel()
	const name = "closed"
	k := shared(t)
	closing := template(k, name, applications(name)+database, shippedKinds...)
	app := k.Preview(name, kit.Labelled("test="+name))
	awaitStatus(k, closing, "Synced", 1, 0)
	k.Close(app)
	k.ExpectNoNamespace(name)
	k.Expect(k.Writes()).To(And(ContainElement("delete namespaces closed"), Not(ContainElement(MatchRegexp(`^delete \w+ closed/`)))))
}

func TestAConflictOfAnotherKindDoesNotProlongARoleBinding(t *testing.T) {
	const name = "revoked"
	k := arrange(t, name)
	k.Create(in(k, name, settings))
	awaitFailure(k, template(k, name, labelled(name), settings, binding), "Conflict")
	objects := awaitObjects(k, name, binding)
	template(k, name, labelled(name), settings)
	awaitAllGone(k, objects...)
}
