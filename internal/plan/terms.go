package plan

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/record"
)

// optIn is what the managed label says.
type optIn int

const (
	unsaid optIn = iota
	optedIn
	optedOut
	// garbled starts no claim and ends none.
	garbled
)

// wording is what one Application or set says to Berth.
type wording struct {
	optIn optIn
	terms record.Terms
	// garbled says that some value cannot be read.
	garbled bool
	faults  []string
}

// readWording reads the labels and annotations. Any value that cannot be read means keep.
func readWording(object *metav1.ObjectMeta) wording {
	var w wording
	fault := func(key string, err error) {
		w.faults = append(w.faults, fmt.Sprintf("%s: %v. The namespace is kept until then", key, err))
	}
	for _, key := range []string{v1alpha1.LabelManaged, v1alpha1.LabelCleanerManaged} {
		if text, ok := object.Labels[key]; ok && w.optIn == unsaid {
			switch managed, err := parse.Bool(text); {
			case err != nil:
				w.optIn = garbled
				fault(key, err)
			case managed:
				w.optIn = optedIn
			default:
				w.optIn = optedOut
			}
		}
	}
	if text, ok := setting(object, v1alpha1.AnnotationOnDelete); ok {
		switch value := v1alpha1.OnDelete(parse.Word(text)); value {
		case v1alpha1.OnDeleteDelete, v1alpha1.OnDeleteKeep, v1alpha1.OnDeleteForce:
			w.terms.OnDelete = value
		default:
			fault(v1alpha1.AnnotationOnDelete, fmt.Errorf("%s is not known; use delete, keep or force", parse.Quote(text)))
		}
	}
	if text, ok := setting(object, v1alpha1.AnnotationGracePeriod); ok {
		if grace, err := parse.Duration(text); err != nil {
			fault(v1alpha1.AnnotationGracePeriod, err)
		} else {
			w.terms.GraceSeconds = new(int64((grace + time.Second - 1) / time.Second))
		}
	}
	if w.garbled = len(w.faults) > 0; w.garbled {
		w.terms.OnDelete = v1alpha1.OnDeleteKeep
	}
	if _, misplaced := object.Annotations[v1alpha1.LabelManaged]; misplaced && w.optIn == unsaid {
		w.faults = append(w.faults, v1alpha1.LabelManaged+" is an annotation here and counts only as a label")
	}
	return w
}

// setting also looks among the labels: a misplaced keep must not end in a deletion.
func setting(object *metav1.ObjectMeta, key string) (string, bool) {
	if text, ok := object.Annotations[key]; ok {
		return text, true
	}
	text, ok := object.Labels[key]
	return text, ok
}

// inherit reads what an Application's set says, or last said. By going, or by
// orphaning the Application, a set withdraws nothing.
func inherit(app *Application, prior *record.Claim) (*record.Set, []string) {
	var before *record.Set
	if prior != nil {
		before = prior.Set
	}
	source := cmp.Or(app.Set, app.FormerSet)
	if source == nil {
		if owner := app.Owner(); owner != nil && prior == nil && app.DeletionTimestamp != nil {
			// The set went unseen, and may have asked to keep.
			return &record.Set{Name: owner.Name, Terms: record.Terms{OnDelete: v1alpha1.OnDeleteKeep}}, nil
		}
		return before, nil
	}
	w := readWording(&source.ObjectMeta)
	set := &record.Set{
		Name: source.Name, Managed: w.optIn == optedIn, Terms: w.terms,
		Preserve: source.Spec.SyncPolicy.PreserveResourcesOnDeletion, Garbled: w.garbled,
	}
	if before != nil && w.optIn == garbled {
		set.Managed = before.Managed
	}
	for i, fault := range w.faults {
		w.faults[i] = fmt.Sprintf("On ApplicationSet %s, %s", source.Name, fault)
	}
	return set, w.faults
}

// overlay is the Application's own terms, with the set's where it is silent.
func overlay(own record.Terms, set *record.Set) record.Terms {
	if set == nil {
		return own
	}
	if set.Garbled {
		own.OnDelete = v1alpha1.OnDeleteKeep
	}
	return record.Terms{
		OnDelete:     cmp.Or(own.OnDelete, set.Terms.OnDelete),
		GraceSeconds: cmp.Or(own.GraceSeconds, set.Terms.GraceSeconds),
	}
}

func (p *pass) graceOf(claim record.Claim) time.Duration {
	if seconds := claim.Terms.GraceSeconds; seconds != nil {
		return time.Duration(*seconds) * time.Second
	}
	return p.Policy.GracePeriod
}
