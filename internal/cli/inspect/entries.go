package inspect

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/internal/plan"
)

// Object names something in the cluster.
type Object struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// ObjectOf keeps the kind, the namespace and the name of a reference.
func ObjectOf(ref corev1.ObjectReference) Object {
	return Object{Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
}

// String is KIND NAMESPACE/NAME.
func (o Object) String() string {
	return o.Kind + " " + strings.TrimPrefix(o.Namespace+"/"+o.Name, "/")
}

// Write is one change that the controller would make.
type Write struct {
	Action string `json:"action"`
	Object Object `json:"object"`
	Reason string `json:"reason"`
}

// Warning is a Warning Event whose cause still exists.
type Warning struct {
	Reason  string `json:"reason"`
	Object  Object `json:"object"`
	Message string `json:"message"`
}

func writesOf(forecasts ...*Forecast) []Write {
	writes := []Write{}
	for _, f := range forecasts {
		for _, action := range f.Actions {
			writes = append(writes, Write{Action: string(action.Verb), Object: ObjectOf(action.Object), Reason: action.Reason})
		}
	}
	return writes
}

func warningsOf(forecasts ...*Forecast) []Warning {
	warnings := []Warning{}
	seen := map[plan.Event]bool{}
	for _, f := range forecasts {
		for _, event := range f.Warnings {
			// Every namespace of an ApplicationSet gives the same Warning about it.
			if !seen[event] {
				seen[event] = true
				warnings = append(warnings, Warning{Reason: event.Reason, Object: ObjectOf(event.Regarding), Message: event.Note})
			}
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

func phaseOf(ns *plan.Namespace) string {
	switch {
	case ns == nil:
		return PhaseMissing
	case ns.Terminating():
		return PhaseTerminating
	}
	return PhaseActive
}
