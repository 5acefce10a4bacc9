package inspect

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan"
)

// Object names something in the cluster.
type Object struct {
	// Cluster is absent for the hub.
	Cluster   string `json:"cluster,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// ObjectOf keeps the kind, the namespace and the name of a reference.
func ObjectOf(ref corev1.ObjectReference) Object {
	return Object{Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
}

// Locate is ObjectOf for a reference in the plan for a namespace. Argo CD's objects are always on the hub.
func (f *Forecast) Locate(ref corev1.ObjectReference) Object {
	object := ObjectOf(ref)
	if ref.APIVersion != argocd.GroupVersion.String() {
		object.Cluster = f.Now.Key().OtherCluster()
	}
	return object
}

// String is KIND NAMESPACE/NAME, and names any other cluster than the hub.
func (o Object) String() string {
	text := o.Kind + " " + strings.TrimPrefix(o.Namespace+"/"+o.Name, "/")
	if o.Cluster != "" {
		text += " on " + o.Cluster
	}
	return text
}

// Write is one change that the controller would make.
type Write struct {
	Action string `json:"action"`
	Object Object `json:"object"`
	Reason string `json:"reason"`
	// DroppedKeys are those that an object loses when a rule takes it over. Only plan looks for them.
	DroppedKeys []string `json:"droppedKeys,omitempty"`
}

// Warning is a Warning Event whose cause still exists.
type Warning struct {
	Reason  string `json:"reason"`
	Object  Object `json:"object"`
	Message string `json:"message"`
	// Advisory says that it points out a default, and no fault.
	Advisory bool `json:"advisory,omitempty"`
}

// WritesOf lists the writes of a Forecast.
func WritesOf(f *Forecast) []Write {
	writes := []Write{}
	for _, action := range f.Actions {
		writes = append(writes, Write{Action: string(action.Verb), Object: f.Locate(action.Object), Reason: action.Reason})
	}
	return writes
}

// WarningsOf lists the Warnings of some Forecasts, each once.
func WarningsOf(forecasts ...*Forecast) []Warning {
	warnings := []Warning{}
	seen := map[Warning]bool{}
	for _, f := range forecasts {
		for _, event := range f.Warnings {
			warning := Warning{Reason: event.Reason, Object: f.Locate(event.Regarding), Message: f.Now.Cluster.NameIn(event).Note, Advisory: event.Advisory}
			// Every namespace of an ApplicationSet gives the same Warning about it.
			if !seen[warning] {
				seen[warning] = true
				warnings = append(warnings, warning)
			}
		}
	}
	return warnings
}

// RuleWarnings are about the rules that work, but whose spec should be changed.
func (s *Snapshot) RuleWarnings() (warnings []Warning) {
	for _, r := range s.View.Rules().Rules {
		if r.Warning != nil {
			warnings = append(warnings, Warning{Reason: r.Warning.Reason, Object: ObjectOf(r.Object), Message: r.Warning.Message, Advisory: true})
		}
	}
	return warnings
}

// The phases of a namespace.
const (
	PhaseActive      = "Active"
	PhaseTerminating = "Terminating"
	PhaseMissing     = "Missing"
)

// PhaseOf is the phase of a namespace, which may be nil.
func PhaseOf(ns *plan.Namespace) string {
	switch {
	case ns == nil:
		return PhaseMissing
	case ns.Terminating():
		return PhaseTerminating
	}
	return PhaseActive
}
