package claimant

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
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
	var keyErrors []plan.KeyError
	check := func(key string, err error) {
		if err != nil {
			keyErrors = append(keyErrors, plan.NewKeyError(key, err))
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

	onDelete, err := plan.ReadSetting(object, v1alpha1.AnnotationOnDelete, parseOnDelete)
	check(v1alpha1.AnnotationOnDelete, err)
	if onDelete != nil {
		settings.teardown.OnDelete = *onDelete
	}
	grace, err := plan.ReadSetting(object, v1alpha1.AnnotationGracePeriod, parse.Duration)
	check(v1alpha1.AnnotationGracePeriod, err)
	if grace != nil {
		secondsRoundedUp := int64((*grace + time.Second - 1) / time.Second)
		settings.teardown.GraceSeconds = &secondsRoundedUp
	}

	for _, keyErr := range slices.Concat(keyErrors, plan.UnknownApplicationKeys(object)) {
		settings.invalidKey = cmp.Or(settings.invalidKey, keyErr.Key)
		settings.warnings = append(settings.warnings, keyErr.Message)
	}
	return settings
}

// InvalidSettings describes what cannot be read on an Application or a set, but for the values that are sleep's.
func InvalidSettings(object *metav1.ObjectMeta) []string { return readAppSettings(object).warnings }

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
func inheritFromAppSet(app *plan.Application, storedClaim *record.Claim) (set *record.AppSet, warnings []string) {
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

// ReadSetTerms reads what a set would pass on to an Application that it generated now.
func ReadSetTerms(set *argocd.ApplicationSet) (terms record.SetTerms, graceSeconds *int64) {
	metadata := set.Spec.Template.Metadata
	template := readAppSettings(&metav1.ObjectMeta{Labels: withoutParameters(metadata.Labels), Annotations: withoutParameters(metadata.Annotations)})
	own := readAppSettings(&set.ObjectMeta)
	settings := effectiveSettings(template.teardown, &record.AppSet{Settings: own.teardown})
	return record.SetTerms{OnDelete: settings.OnDelete, InvalidKey: cmp.Or(template.invalidKey, own.invalidKey)}, settings.GraceSeconds
}

// withoutParameters leaves out the entries that a generator fills in. An on-delete stays and cannot be read, since it may come to say keep.
func withoutParameters(entries map[string]string) map[string]string {
	entries = maps.Clone(entries)
	maps.DeleteFunc(entries, func(key, value string) bool {
		return strings.Contains(value, "{{") && (key == v1alpha1.LabelManaged || key == v1alpha1.AnnotationGracePeriod)
	})
	return entries
}
