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

// appSettings are the berth.dev/ labels and annotations of one Application or ApplicationSet.
type appSettings struct {
	optIn    optIn
	teardown record.Settings
	// invalidKey is the first label or annotation that cannot be read, or empty.
	invalidKey string
	// warnings has a message for each of those.
	warnings []string
}

// readAppSettings reads the labels and annotations. Any key or value that cannot be read keeps the namespace.
func readAppSettings(object *metav1.ObjectMeta) appSettings {
	var settings appSettings
	var keyErrors []keyError
	check := func(key string, err error) {
		if err != nil {
			keyErrors = append(keyErrors, newKeyError(key, err))
		}
	}

	for _, key := range []string{v1alpha1.LabelManaged, v1alpha1.LabelCleanerManaged} {
		if text, ok := object.Labels[key]; ok {
			value, err := parseOptIn(text)
			check(key, err)
			settings.optIn = value
			break
		}
	}
	if _, misplaced := object.Annotations[v1alpha1.LabelManaged]; misplaced {
		check(v1alpha1.LabelManaged, errors.New("it is an annotation here and counts only as a label; move it"))
	}

	onDelete, err := readSetting(object, v1alpha1.AnnotationOnDelete, parseOnDelete)
	check(v1alpha1.AnnotationOnDelete, err)
	if onDelete != nil {
		settings.teardown.OnDelete = *onDelete
	}
	grace, err := readSetting(object, v1alpha1.AnnotationGracePeriod, parse.Duration)
	check(v1alpha1.AnnotationGracePeriod, err)
	if grace != nil {
		secondsRoundedUp := int64((*grace + time.Second - 1) / time.Second)
		settings.teardown.GraceSeconds = &secondsRoundedUp
	}

	for _, keyErr := range slices.Concat(keyErrors, applicationKeys.unknownKeys(object)) {
		settings.invalidKey = cmp.Or(settings.invalidKey, keyErr.key)
		settings.warnings = append(settings.warnings, keyErr.message)
	}
	return settings
}

func parseOptIn(text string) (optIn, error) {
	managed, err := parse.Bool(text)
	switch {
	case err != nil:
		return optInInvalid, err
	case managed:
		return optedIn, nil
	}
	return optedOut, nil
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
func isManaged(own appSettings, set *record.AppSet, storedClaim *record.Claim) bool {
	switch own.optIn {
	case optInUnset:
		return set != nil && set.Managed
	case optInInvalid:
		return storedClaim != nil
	default:
		return own.optIn == optedIn
	}
}

// inheritFromAppSet returns the settings of an Application's ApplicationSet, and warnings for the invalid
// ones. If the set has been deleted or has orphaned the Application, its last known settings still apply.
func inheritFromAppSet(app *Application, storedClaim *record.Claim) (set *record.AppSet, warnings []string) {
	var storedSet *record.AppSet
	if storedClaim != nil {
		storedSet = storedClaim.AppSet
	}
	appSet := cmp.Or(app.AppSet, app.DeletedAppSet)
	if appSet == nil {
		owner := app.Owner()
		if owner != nil && storedClaim == nil && app.DeletionTimestamp != nil {
			// The set was deleted before Berth saw it, and may have said keep.
			return &record.AppSet{Name: owner.Name, Settings: record.Settings{OnDelete: v1alpha1.OnDeleteKeep}}, nil
		}
		return storedSet, nil
	}

	settings := readAppSettings(&appSet.ObjectMeta)
	set = &record.AppSet{
		Name:       appSet.Name,
		Managed:    settings.optIn == optedIn,
		Settings:   settings.teardown,
		Preserve:   appSet.Spec.SyncPolicy.PreserveResourcesOnDeletion,
		InvalidKey: settings.invalidKey,
	}
	if storedSet != nil && settings.optIn == optInInvalid {
		set.Managed = storedSet.Managed
	}
	for _, warning := range settings.warnings {
		warnings = append(warnings, fmt.Sprintf("On ApplicationSet %s, %s", appSet.Name, warning))
	}
	return set, warnings
}

// effectiveSettings returns the Application's own settings, with the ApplicationSet's as defaults.
func effectiveSettings(own record.Settings, set *record.AppSet) record.Settings {
	if set == nil {
		return own
	}
	return record.Settings{
		OnDelete:     cmp.Or(own.OnDelete, set.Settings.OnDelete),
		GraceSeconds: cmp.Or(own.GraceSeconds, set.Settings.GraceSeconds),
	}
}

func isForced(claim record.Claim) bool { return claim.Settings.OnDelete == v1alpha1.OnDeleteForce }

func (p *planner) gracePeriodOf(claim record.Claim) time.Duration {
	if seconds := claim.Settings.GraceSeconds; seconds != nil {
		return time.Duration(*seconds) * time.Second
	}
	return p.Policy.GracePeriod
}
