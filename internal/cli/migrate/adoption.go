package migrate

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
)

const partOfLabel = "app.kubernetes.io/part-of"

// noteTargets says what stands in a SecretSync's way in the namespaces that it serves, and what its adoptions drop.
func (t *translator) noteTargets(f *flow, served sets.Set[string], targetLabels v1alpha1.Metadata) {
	for _, ns := range t.Namespaces {
		if !served.Has(ns.Name) {
			continue
		}
		target := f.targetIn(ns.Name)
		if ns.Isolated {
			t.note(target, "Berth writes nothing in its namespace, which is marked "+v1alpha1.SwitchIsolated+"; take the mark off if it should get the copy")
			continue
		}
		if t.hasRival(f, ns.Name) {
			t.note(target, "Several sources are written to it, and Berth serves only the oldest SecretSync; exclude the namespace from the others")
		}
		if existing := t.objects[target]; existing != nil {
			t.noteAdoption(existing, ns, targetLabels)
		}
	}
}

// hasRival reports whether another flow's SecretSync writes the same object in a namespace.
func (t *translator) hasRival(f *flow, namespace string) bool {
	target := f.targetIn(namespace)
	return slices.ContainsFunc(t.flows, func(other *flow) bool {
		if other == f || other.targetIn(namespace) != target || !other.reached.Has(namespace) {
			return false
		}
		_, misfit := other.fit(t.objects[target])
		return misfit == ""
	})
}

func (t *translator) noteAdoption(existing *Object, ns Namespace, targetLabels v1alpha1.Metadata) {
	if why := t.whyRefused(existing, ns); why != "" {
		t.note(existing.Ref, "Berth will not take it over, so the SecretSync will not be Ready: "+why)
		return
	}
	if dropped := sets.KeySet(existing.Labels).Difference(sets.KeySet(targetLabels)).Delete(v1alpha1.LabelManagedBy); len(dropped) > 0 {
		t.note(existing.Ref, "Its adoption drops these labels, unless you add them to targetLabels: "+strings.Join(sets.List(dropped), ", "))
	}
	if existing.AppliedByArgoCD {
		t.note(existing.Ref, "Argo CD deploys it, and Berth yields to that; take it out of git, and keep Argo CD from pruning it")
	}
}

// whyRefused gives the cause and the cure of the Conflict that the package seed reports even with adoptExisting, or is empty.
func (t *translator) whyRefused(existing *Object, ns Namespace) string {
	const (
		exclude = "add the namespace to excludeNamespaces"
		remake  = "delete it once the old controller is off, and Berth makes its own"
	)
	isConfigMap := existing.Kind == rule.KindConfigMap
	switch {
	case existing.Deleting:
		return "it is being deleted; see to its finalizers, and Berth makes its own once it has gone"
	case seed.IsCopy(&metav1.ObjectMeta{Namespace: existing.Namespace, Name: existing.Name, Annotations: existing.Annotations}):
		return "it is a copy from " + existing.Annotations[v1alpha1.AnnotationRule] + "; unless that rule is gone, take the namespace out of it, or " + exclude
	case isConfigMap && existing.Name == "kube-root-ca.crt":
		return "Kubernetes writes it in every namespace; use another targetSecretName"
	case existing.Labels[argocd.SecretTypeLabel] != "":
		return "the label " + argocd.SecretTypeLabel + " makes it Argo CD's; take that off if Argo CD does not read it, or else " + exclude
	case existing.Labels[partOfLabel] == "argocd":
		return "the label " + partOfLabel + " makes it Argo CD's; take that off if Argo CD does not read it, or else " + exclude
	case isConfigMap && existing.AppliedByArgoCD:
		return "Argo CD has applied it; take it out of git, " + remake
	case isConfigMap && (ns.Protected || t.protected.Match(ns.Name)):
		return "it is in a protected namespace, where it may configure the cluster; " + remake
	}
	return ""
}
