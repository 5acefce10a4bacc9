package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/record"
)

// optIn is what the managed label says.
type optIn int

const (
	optInUnset optIn = iota
	optedIn
	optedOut
	// optInInvalid starts no claim and ends none.
	optInInvalid
)

// appSettings is what one Application or set says to Berth.
type appSettings struct {
	optIn optIn
	teardown record.Settings
	// invalidKey is the first label or annotation that cannot be read, or empty.
	invalidKey string
	warnings     []string
}

// readAppSettings reads the labels and annotations. Any key or value that cannot be read means keep.
func readAppSettings(object *metav1.ObjectMeta) appSettings {
	var w appSettings
	var faults []keyError
	note := func(key string, err error) {
		if err != nil {
			faults = append(faults, newKeyError(key, err))
		}
	}
	for _, key := range []string{v1alpha1.LabelManaged, v1alpha1.LabelCleanerManaged} {
		if text, ok := object.Labels[key]; ok && w.optIn == optInUnset {
			switch managed, err := parse.Bool(text); {
			case err != nil:
				w.optIn = optInInvalid
				note(key, err)
			case managed:
				w.optIn = optedIn
			default:
				w.optIn = optedOut
			}
		}
	}
	if _, misplaced := object.Annotations[v1alpha1.LabelManaged]; misplaced {
		note(v1alpha1.LabelManaged, errors.New("it is an annotation here and counts only as a label; move it"))
	}

	onDelete, err := readSetting(object, v1alpha1.AnnotationOnDelete, parseOnDelete)
	note(v1alpha1.AnnotationOnDelete, err)
	if onDelete != nil {
		w.teardown.OnDelete = *onDelete
	}
	grace, err := readSetting(object, v1alpha1.AnnotationGracePeriod, parse.Duration)
	note(v1alpha1.AnnotationGracePeriod, err)
	if grace != nil {
		w.teardown.GraceSeconds = new(int64((*grace + time.Second - 1) / time.Second))
	}

	for _, fault := range slices.Concat(faults, applicationKeys.unknownKeys(object)) {
		w.teardown.OnDelete = v1alpha1.OnDeleteKeep
		w.invalidKey = cmp.Or(w.invalidKey, fault.key)
		w.warnings = append(w.warnings, fault.message)
	}
	return w
}

func parseOnDelete(text string) (v1alpha1.OnDelete, error) {
	switch value := v1alpha1.OnDelete(parse.Word(text)); value {
	case v1alpha1.OnDeleteDelete, v1alpha1.OnDeleteKeep, v1alpha1.OnDeleteForce:
		return value, nil
	}
	return "", fmt.Errorf("%s is not known; use delete, keep or force", parse.Quote(text))
}

// readSetting is nil if the key is absent or invalid. It also looks among the
// labels: a misplaced keep must not end in a deletion.
func readSetting[T comparable](object *metav1.ObjectMeta, key string, read func(string) (T, error)) (*T, error) {
	var setting *T
	for _, text := range valuesOf(object, key) {
		value, err := read(text)
		if err != nil {
			return nil, err
		}
		if setting != nil && *setting != value {
			return nil, errors.New("the label and the annotation disagree; remove the label")
		}
		setting = &value
	}
	return setting, nil
}

// isManaged reports whether an Application has opted in, itself or through its set.
func isManaged(own appSettings, set *record.AppSet, prior *record.Claim) bool {
	switch own.optIn {
	case optInUnset:
		return set != nil && set.Managed
	case optInInvalid:
		return prior != nil
	default:
		return own.optIn == optedIn
	}
}

// inheritFromAppSet reads what an Application's set says, or last said. By going, or by
// orphaning the Application, a set withdraws nothing.
func inheritFromAppSet(app *Application, prior *record.Claim) (*record.AppSet, []string) {
	var before *record.AppSet
	if prior != nil {
		before = prior.AppSet
	}
	source := cmp.Or(app.AppSet, app.DeletedAppSet)
	if source == nil {
		if owner := app.Owner(); owner != nil && prior == nil && app.DeletionTimestamp != nil {
			// The set went unseen, and may have asked to keep.
			return &record.AppSet{Name: owner.Name, Settings: record.Settings{OnDelete: v1alpha1.OnDeleteKeep}}, nil
		}
		return before, nil
	}
	w := readAppSettings(&source.ObjectMeta)
	set := &record.AppSet{
		Name: source.Name, Managed: w.optIn == optedIn, Settings: w.teardown,
		Preserve: source.Spec.SyncPolicy.PreserveResourcesOnDeletion, HasInvalidValue: w.invalidKey != "", InvalidKey: w.invalidKey,
	}
	if before != nil && w.optIn == optInInvalid {
		set.Managed = before.Managed
	}
	for i, fault := range w.warnings {
		w.warnings[i] = fmt.Sprintf("On ApplicationSet %s, %s", source.Name, fault)
	}
	return set, w.warnings
}

// effectiveSettings is the Application's own terms, with the set's where it is silent.
func effectiveSettings(own record.Settings, set *record.AppSet) record.Settings {
	if set == nil {
		return own
	}
	if set.HasInvalidValue {
		own.OnDelete = v1alpha1.OnDeleteKeep
	}
	return record.Settings{
		OnDelete:     cmp.Or(own.OnDelete, set.Settings.OnDelete),
		GraceSeconds: cmp.Or(own.GraceSeconds, set.Settings.GraceSeconds),
	}
}

func (p *planner) gracePeriodOf(claim record.Claim) time.Duration {
	if seconds := claim.Settings.GraceSeconds; seconds != nil {
		return time.Duration(*seconds) * time.Second
	}
	return p.Policy.GracePeriod
}
