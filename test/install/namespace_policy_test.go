package install

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/test/install/manifest"
	"github.com/berth-dev/berth/test/testcluster"
)

const absent = "(absent)"

// places are where a mark can stand on a Namespace.
var places = map[string]func(*corev1.Namespace) *map[string]string{
	"label":      func(ns *corev1.Namespace) *map[string]string { return &ns.Labels },
	"annotation": func(ns *corev1.Namespace) *map[string]string { return &ns.Annotations },
}

// marking says which edits of a key need the right to delete Namespaces.
var marking = map[string]struct{ add, change, remove bool }{
	v1alpha1.AnnotationRecord:     {add: true, change: true, remove: true},
	v1alpha1.SwitchAdopt:          {add: true, change: true},
	v1alpha1.AnnotationExpires:    {add: true, change: true},
	v1alpha1.AnnotationAwakeUntil: {},
	v1alpha1.SwitchProtected:      {change: true, remove: true},
	v1alpha1.SwitchIsolated:       {change: true, remove: true},
	"example.com/team":            {},
}

func mark(ns *corev1.Namespace, place, key, value string) *corev1.Namespace {
	ns = ns.DeepCopy()
	marks := places[place](ns)
	if *marks == nil {
		*marks = map[string]string{}
	}
	if (*marks)[key] = value; value == absent {
		delete(*marks, key)
	}
	return ns
}

// refusalOf is the start of the message that explains a key, if an edit is guarded.
func refusalOf(key string, guarded bool) string {
	if !guarded {
		return ""
	}
	return "denied request: " + key
}

// tryUpdate makes a dry run of an update, through a subresource unless that is "".
func tryUpdate(t *testing.T, u user, subresource string, ns *corev1.Namespace) error {
	if subresource == "" {
		return u.Update(t.Context(), ns.DeepCopy(), client.DryRunAll)
	}
	return u.SubResource(subresource).Update(t.Context(), ns.DeepCopy(), client.DryRunAll)
}

// newGuardedTenant returns a tenant and their Namespace, once the policy is in force.
func newGuardedTenant(t *testing.T) (user, *corev1.Namespace) {
	t.Helper()
	tenant, ns := newTenant(t), &corev1.Namespace{}
	manifest.Must(t, admin.Get(t.Context(), client.ObjectKey{Name: tenant.name}, ns))
	manifest.Eventually(t, func() error {
		return outcome(tryUpdate(t, tenant, "", mark(ns, "label", v1alpha1.SwitchAdopt, "true")), "ask a cluster administrator")
	})
	return tenant, ns
}

func TestATenantCannotEditTheGuardedMarks(t *testing.T) {
	tenant, ns := newGuardedTenant(t)
	// Both ways to hold the right over just this Namespace.
	tenant.grant(t, "", right("delete", "namespaces", ns.Name))
	manifest.Must(t, tenant.Delete(t.Context(), ns, client.DryRunAll))
	berth := newUser(t, testcluster.BerthUser)

	for key, guarded := range marking {
		for place := range places {
			for _, edit := range []struct {
				from, to string
				guarded  bool
			}{
				{absent, "true", guarded.add}, {absent, "", guarded.add},
				{"true", "false", guarded.change}, {"false", "true", guarded.change},
				{"true", absent, guarded.remove}, {"", absent, guarded.remove},
			} {
				t.Run(fmt.Sprintf("%s %s from %q to %q", place, key, edit.from, edit.to), func(t *testing.T) {
					ns = mark(ns, place, key, edit.from)
					manifest.Must(t, admin.Update(t.Context(), ns))
					edited := mark(ns, place, key, edit.to)
					for _, subresource := range []string{"", "status", "finalize"} {
						if err := outcome(tryUpdate(t, tenant, subresource, edited), refusalOf(key, edit.guarded)); err != nil {
							t.Errorf("subresource %q: %v", subresource, err)
						}
					}
					manifest.Must(t, berth.Patch(t.Context(), edited, client.MergeFrom(ns), client.DryRunAll))
				})
			}
			ns = mark(ns, place, key, absent)
		}
	}
}

func TestCreatingANamespaceIsNoWayRound(t *testing.T) {
	creator, _ := newGuardedTenant(t)
	creator.grant(t, "", right("create", "namespaces"))
	berth := newUser(t, testcluster.BerthUser)
	for key, guarded := range marking {
		for place := range places {
			t.Run(place+" "+key, func(t *testing.T) {
				ns := mark(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "fresh"}}, place, key, "true")
				manifest.Must(t, outcome(creator.Create(t.Context(), ns.DeepCopy(), client.DryRunAll), refusalOf(key, guarded.add)))
				manifest.Must(t, berth.Create(t.Context(), ns, client.DryRunAll))
			})
		}
	}
}

func TestMarksDoNotBlockOtherWrites(t *testing.T) {
	tenant, ns := newGuardedTenant(t)
	for key := range marking {
		ns = mark(mark(ns, "label", key, "true"), "annotation", key, "true")
	}
	manifest.Must(t, admin.Update(t.Context(), ns))
	for _, subresource := range []string{"", "status", "finalize"} {
		manifest.Must(t, tryUpdate(t, tenant, subresource, mark(ns, "label", "env", "dev")))
	}
}

func TestAnAllowedEditDoesNotCarryAGuardedOne(t *testing.T) {
	tenant, ns := newGuardedTenant(t)
	edited := mark(mark(ns, "label", v1alpha1.SwitchProtected, "true"), "annotation", v1alpha1.AnnotationRecord, "{}")
	manifest.Must(t, outcome(tryUpdate(t, tenant, "", edited), refusalOf(v1alpha1.AnnotationRecord, true)))
}

func TestATenantCannotLiftAnOverrideOfAdopt(t *testing.T) {
	tenant, ns := newGuardedTenant(t)
	ns = mark(mark(ns, "label", v1alpha1.SwitchAdopt, "true"), "annotation", v1alpha1.SwitchAdopt, "false")
	manifest.Must(t, admin.Update(t.Context(), ns))
	lifted := mark(ns, "annotation", v1alpha1.SwitchAdopt, absent)
	manifest.Must(t, outcome(tryUpdate(t, tenant, "", lifted), refusalOf(v1alpha1.SwitchAdopt, true)))
	manifest.Must(t, tryUpdate(t, tenant, "", mark(lifted, "label", v1alpha1.SwitchAdopt, absent)))
}
