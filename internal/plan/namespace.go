package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/record"
)

// Namespace is what Berth reads of a Namespace.
type Namespace struct {
	Name            string
	UID             types.UID
	ResourceVersion string
	Created         time.Time
	// Deleted is zero unless the namespace is Terminating.
	Deleted time.Time
	Labels  map[string]string

	Protected, Isolated, Adopt bool
	// Faults describe the switches that cannot be read.
	Faults []string
	// Record is nil if there is none, or if RecordFault says why it does not count.
	Record      *record.Record
	RecordFault string
	// Blockers are what holds up its deletion.
	Blockers []string
	// ByArgoCD says that Argo CD has written the Namespace object.
	ByArgoCD bool
}

// ReadNamespace keeps what decisions need of a Namespace.
func ReadNamespace(object *corev1.Namespace) *Namespace {
	ns := &Namespace{
		Name: object.Name, UID: object.UID, ResourceVersion: object.ResourceVersion,
		Created: object.CreationTimestamp.Time, Labels: object.Labels,
	}
	ns.Protected = ns.readSwitch(object, v1alpha1.SwitchProtected, true)
	ns.Isolated = ns.readSwitch(object, v1alpha1.SwitchIsolated, true)
	ns.Adopt = ns.readSwitch(object, v1alpha1.SwitchAdopt, false)
	var err error
	if ns.Record, err = readRecord(object); err != nil {
		ns.RecordFault = err.Error()
	}
	if object.DeletionTimestamp != nil {
		ns.Deleted = object.DeletionTimestamp.Time
		ns.Blockers = blockersOf(object)
	}
	for _, entry := range object.ManagedFields {
		ns.ByArgoCD = ns.ByArgoCD || strings.HasPrefix(entry.Manager, "argocd-")
	}
	return ns
}

// IsNamespaceName reports whether a Namespace could have a name.
func IsNamespaceName(name string) bool { return len(validation.IsDNS1123Label(name)) == 0 }

// Terminating reports whether the namespace exists and is on its way out.
func (n *Namespace) Terminating() bool { return n != nil && !n.Deleted.IsZero() }

// Live reports whether the namespace exists and is not on its way out.
func (n *Namespace) Live() bool { return n != nil && n.Deleted.IsZero() }

// Owned reports whether Berth may delete the namespace.
func (n *Namespace) Owned() bool { return n.Adopt || n.Record != nil && n.Record.Owned }

// readSwitch gives the safe value if the label and the annotation disagree, or
// if either cannot be read.
func (n *Namespace) readSwitch(object *corev1.Namespace, key string, safe bool) bool {
	var values []bool
	for _, place := range []map[string]string{object.Labels, object.Annotations} {
		text, ok := place[key]
		if !ok {
			continue
		}
		value, err := parse.Bool(text)
		if err != nil {
			value = safe
			n.Faults = append(n.Faults, fmt.Sprintf("%s: %v. It counts as %t until then", key, err, safe))
		}
		values = append(values, value)
	}
	if slices.Contains(values, safe) {
		return safe
	}
	return len(values) > 0 && !safe
}

func readRecord(object *corev1.Namespace) (*record.Record, error) {
	text, ok := object.Annotations[v1alpha1.AnnotationRecord]
	if !ok {
		if _, claimed := object.Labels[v1alpha1.LabelClaimed]; claimed {
			return nil, errors.New("it was removed")
		}
		return nil, nil
	}
	r, err := record.Parse(text)
	if err == nil && !r.BelongsTo(object.UID, object.CreationTimestamp.Time) {
		return nil, errors.New("it was written for another Namespace, of which this one is a restore or a clone")
	}
	return r, err
}

func blockersOf(object *corev1.Namespace) []string {
	var blockers []string
	for _, condition := range object.Status.Conditions {
		if condition.Status == corev1.ConditionTrue {
			blockers = append(blockers, condition.Message)
		}
	}
	for _, finalizer := range object.Finalizers {
		blockers = append(blockers, "The Namespace has finalizer "+finalizer)
	}
	for _, finalizer := range object.Spec.Finalizers {
		if finalizer != corev1.FinalizerKubernetes {
			blockers = append(blockers, "The Namespace has finalizer "+string(finalizer))
		}
	}
	return blockers
}
