package upgrade_test

import (
	"fmt"
	"slices"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/kit"
)

const (
	deleteFalse = "argocd.argoproj.io/sync-options: Delete=false"
	keepUntil   = `berth.dev/keep-until: "2999-01-01"`
)

// guard is a reason for which the current release keeps a namespace.
// docs/upgrading.md has the same cases.
type guard struct {
	name string
	// prepare runs under the current release. Its namespaces have the name, or start with it.
	prepare func(k *kit.Kit, name string) previews
	// deletedBy are the releases that delete the namespaces all the same.
	deletedBy []string
	// afterRollback, if set, checks why the old release has kept a namespace.
	afterRollback func(k *kit.Kit, namespace string)
}

// previews are some namespaces, and the Applications that still claim them.
type previews struct {
	namespaces []string
	open       []*argocd.Application
}

var guards = []guard{
	{name: "remembered-mark", prepare: rememberedMark, afterRollback: expectRecordIgnored},
	{name: "pending-keep-until", afterRollback: expectRecordIgnored, prepare: func(k *kit.Kit, name string) previews {
		return closed(k, annotatedNamespace(keepUntil)(k, name))
	}},
	{name: "braked-set", afterRollback: expectStillScheduled, prepare: func(k *kit.Kit, name string) previews {
		return closed(k, setOfThree(k, name))
	}},
	{name: "already-kept", prepare: func(k *kit.Kit, name string) previews {
		return closed(k, annotatedNamespace("berth.dev/on-delete: keep")(k, name))
	}},
	{name: "remembered-stray-key", prepare: func(k *kit.Kit, name string) previews {
		p := single(k, name)
		k.Close(k.Preview(name+"-first", kit.Into(name), kit.Annotated("berth.dev/ondelete=keep")))
		return p
	}},
	{name: "application-keep", prepare: func(k *kit.Kit, name string) previews {
		return single(k, name, kit.Annotated("berth.dev/on-delete=keep"))
	}},
	{name: "keep-as-label", prepare: func(k *kit.Kit, name string) previews {
		return single(k, name, kit.Labelled("berth.dev/on-delete=keep"))
	}},

	{name: "namespace-keep", deletedBy: []string{firstRelease}, prepare: annotatedNamespace("berth.dev/on-delete: keep")},
	{name: "live-keep-until", deletedBy: []string{firstRelease}, prepare: annotatedNamespace(keepUntil)},
	{name: "marked-namespace", deletedBy: []string{firstRelease}, prepare: annotatedNamespace(deleteFalse)},
	{name: "emptied-set", deletedBy: []string{firstRelease}, prepare: setOfThree},
	{name: "stray-key", deletedBy: []string{firstRelease}, prepare: func(k *kit.Kit, name string) previews {
		return single(k, name, kit.Annotated("berth.dev/ondelete=keep"))
	}},
	{name: "marked-custom-object", deletedBy: []string{firstRelease}, prepare: func(k *kit.Kit, name string) previews {
		p := single(k, name)
		const database = "{apiVersion: example.com/v1, kind: Database, metadata: {namespace: %s, name: main, annotations: {%s}}}"
		k.Deployed(p.open[0], k.Apply(fmt.Sprintf(database, name, deleteFalse)))
		return p
	}},
	{name: "survivor", deletedBy: []string{firstRelease}, prepare: func(k *kit.Kit, name string) previews {
		p := single(k, name, kit.Finalized(resourcesFinalizer))
		k.Deployed(p.open[0], k.ConfigMap(name, "state", ""))
		return p
	}},
	// The label hands the namespace over although the old release cannot read its record.
	{name: "adopted-remembered-mark", deletedBy: []string{firstRelease}, prepare: func(k *kit.Kit, name string) previews {
		k.Namespace(name, "berth.dev/adopt=true")
		return rememberedMark(k, name)
	}},
	// No Application is left to delete here, so the old release acts as soon as it starts.
	{name: "waiting-for-user", deletedBy: []string{firstRelease}, prepare: func(k *kit.Kit, name string) previews {
		user := k.App(name+"-user", kit.Unmanaged)
		p := single(k, name)
		k.Deployed(user, k.ConfigMap(name, "settings", ""))
		return closed(k, p)
	}},
}

func single(k *kit.Kit, name string, options ...kit.AppOption) previews {
	return previews{namespaces: []string{name}, open: []*argocd.Application{k.Preview(name, options...)}}
}

func annotatedNamespace(annotation string) func(*kit.Kit, string) previews {
	return func(k *kit.Kit, name string) previews {
		p := single(k, name)
		k.Patch(kit.NamespaceNamed(name), "metadata: {annotations: {"+annotation+"}}")
		return p
	}
}

// rememberedMark is a shared namespace in which an Application has left a marked object.
func rememberedMark(k *kit.Kit, name string) previews {
	p := single(k, name)
	first := k.Preview(name+"-first", kit.Into(name))
	k.Deployed(first, k.ConfigMap(name, "state", deleteFalse))
	k.Close(first)
	return p
}

// setOfThree is the smallest ApplicationSet that the brake acts on.
func setOfThree(k *kit.Kit, name string) previews {
	set := k.Set(name, "")
	var p previews
	for i := range 3 {
		app := k.Preview(fmt.Sprint(name, "-", i), kit.OwnedBy(set))
		p.namespaces, p.open = append(p.namespaces, app.Name), append(p.open, app)
	}
	return p
}

// closed deletes the Applications together, and waits for the controller's decision on each.
func closed(k *kit.Kit, p previews) previews {
	k.T.Helper()
	for _, app := range p.open {
		cascades := slices.Contains(k.Finalizers(app), resourcesFinalizer)
		k.Delete(app)
		if cascades {
			k.Strip(app, resourcesFinalizer)
		}
	}
	for _, app := range p.open {
		k.Eventually(func() bool {
			return k.Exists(app) && k.Live(app.Spec.Destination.Namespace)
		}).Should(BeFalse(), "Application %s is not released, and its namespace is not deleted", app.Name)
	}
	return previews{namespaces: p.namespaces}
}

func expectRecordIgnored(k *kit.Kit, namespace string) {
	k.AwaitEvent(k.FetchNamespace(namespace), "Warning RecordIgnored", "version 2")
}

func expectStillScheduled(k *kit.Kit, namespace string) {
	r := k.Record(namespace)
	k.Expect(r.Pending).NotTo(BeNil())
	k.Expect(r.DeleteAt()).To(BeTemporally("==", r.Pending.Claim.BrakedUntil))
}

func installDatabaseCRD(k *kit.Kit) {
	k.Apply(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databases.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Database, plural: databases}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`)
	k.Eventually(func() error {
		return k.Client.List(k.Ctx, &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "example.com/v1", Kind: "DatabaseList"}})
	}).Should(Succeed())
}
