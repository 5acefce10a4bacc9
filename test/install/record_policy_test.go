package install

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/test/install/manifest"
)

const hubRecord = `{"version":3,"installation":"hub","uid":"1","owned":true}`

func withRecord(ns *corev1.Namespace, text string) *corev1.Namespace {
	return mark(ns, "annotation", v1alpha1.AnnotationRecord, text)
}

func TestATenantCanEditAHubsNamespaceButNotRemoveItsRecord(t *testing.T) {
	applyFolder(t, cluster, spokeFolder)
	tenant, ns := newGuardedTenant(t)
	ns = withRecord(ns, hubRecord)
	manifest.Must(t, admin.Update(t.Context(), ns))
	manifest.Must(t, tryUpdate(t, tenant, "", mark(ns, "annotation", "example.com/team", "shop")))
	manifest.Must(t, outcome(tryUpdate(t, tenant, "", withRecord(ns, absent)), "only someone who may delete Namespaces"))
}
