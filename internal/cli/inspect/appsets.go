package inspect

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/claimant"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/sleep"
)

// SetWarnings are about the settings of ApplicationSets that cannot be read, and that no Application has yet.
// Once one has, the Warning is its own.
func (s *Snapshot) SetWarnings() (warnings []Warning) {
	argo := s.View.Hub.ArgoCD
	for _, set := range argo.AppSets() {
		apps, metadata := argo.GeneratedBy(set), set.Spec.Template.Metadata
		// A generator fills in a value with a parameter.
		unapplied := func(entries map[string]string) map[string]string {
			entries = maps.Clone(entries)
			maps.DeleteFunc(entries, func(key, value string) bool {
				return strings.Contains(key+value, "{{") || slices.ContainsFunc(apps, func(app *argocd.Application) bool {
					return slices.Contains(plan.ValuesOf(&app.ObjectMeta, key), value)
				})
			})
			return entries
		}
		messages := invalidSettings(&metav1.ObjectMeta{Labels: unapplied(metadata.Labels), Annotations: unapplied(metadata.Annotations)}, "In its template, ")
		if len(apps) == 0 {
			messages = append(messages, invalidSettings(&set.ObjectMeta, "")...)
		}
		for _, message := range messages {
			object := Object{Kind: "ApplicationSet", Namespace: set.Namespace, Name: set.Name}
			warnings = append(warnings, Warning{Reason: v1alpha1.ReasonInvalidValue, Object: object, Message: message})
		}
	}
	slices.SortStableFunc(warnings, func(a, b Warning) int { return cmp.Compare(a.Object.String(), b.Object.String()) })
	return warnings
}

func invalidSettings(object *metav1.ObjectMeta, where string) []string {
	messages := slices.Concat(claimant.InvalidSettings(object), sleep.InvalidSettings(object))
	for i := range messages {
		messages[i] = where + messages[i]
	}
	return messages
}
