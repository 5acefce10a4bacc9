package sleep

import (
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
)

// idleOutsideHours is how long a namespace stays awake after an activity outside its awake hours.
const idleOutsideHours = time.Hour

// schedule is an Application's sleep-after, awake-hours and max-awake, each with its set's as the default.
type schedule struct {
	// after is zero and hours is nil where the annotation is absent or says never.
	after time.Duration
	hours parse.Week
	// maxAwake is the cap of its set, or zero.
	maxAwake int
	// isExempt says that the set has a cap, which does not hold for this Application.
	isExempt bool
	// warnings are about values that cannot be read. Any of them keeps the namespace awake.
	warnings []string
}

func readSchedule(app *plan.Application) schedule {
	var s schedule
	if app.AppSet != nil {
		s.read(&app.AppSet.ObjectMeta, "On ApplicationSet "+app.AppSet.Name+", ")
	}
	s.read(&app.ObjectMeta, "")
	if s.maxAwake > 0 && app.Owner() == nil {
		err := errors.New("it caps the previews of an ApplicationSet, and this Application has none; remove it")
		s.warnings = append(s.warnings, plan.StaysAwakeMessage(v1alpha1.AnnotationMaxAwake, err))
	}
	// An Application that says never is to stay awake, whatever its set's cap.
	if own, _ := plan.ReadSetting(&app.ObjectMeta, v1alpha1.AnnotationSleepAfter, parseSleepAfter); own != nil && *own == 0 {
		s.maxAwake, s.isExempt = 0, s.maxAwake > 0
	}
	return s
}

// InvalidSettings describes the sleep settings of an Application or a set that cannot be read.
func InvalidSettings(object *metav1.ObjectMeta) []string {
	var s schedule
	s.read(object, "")
	return s.warnings
}

func (s *schedule) read(object *metav1.ObjectMeta, where string) {
	check := func(key string, err error) {
		if err != nil {
			s.warnings = append(s.warnings, where+plan.StaysAwakeMessage(key, err))
		}
	}
	after, err := plan.ReadSetting(object, v1alpha1.AnnotationSleepAfter, parseSleepAfter)
	check(v1alpha1.AnnotationSleepAfter, err)
	if after != nil {
		s.after = *after
	}
	maxAwake, err := plan.ReadSetting(object, v1alpha1.AnnotationMaxAwake, parseMaxAwake)
	check(v1alpha1.AnnotationMaxAwake, err)
	if maxAwake != nil {
		s.maxAwake = *maxAwake
	}
	for _, text := range plan.ValuesOf(object, v1alpha1.AnnotationAwakeHours) {
		s.hours, err = parse.Hours(text)
		check(v1alpha1.AnnotationAwakeHours, err)
	}
}

func parseSleepAfter(text string) (time.Duration, error) {
	if slices.Contains([]string{"never", "off", "false", "no"}, parse.Word(text)) {
		return 0, nil
	}
	after, err := parse.Duration(text)
	if err == nil && after == 0 {
		return 0, errors.New("it is 0, which would leave no time awake; use a duration such as 8h, or never")
	}
	return after, err
}

// isSet reports whether the Application asks for sleep, or tries to.
func (s schedule) isSet() bool {
	return s.after > 0 || s.hours != nil || s.maxAwake > 0 || len(s.warnings) > 0
}

// idleReason says why the schedule lets a namespace sleep at a moment, or is empty. changes are the later times at which the answer may differ.
func (s schedule) idleReason(moment, activeAt time.Time) (reason string, changes []time.Time) {
	idleSince := activeAt
	if s.hours != nil {
		last, nextStart := s.hours.Around(moment)
		earliest := activeAt.Add(idleOutsideHours)
		if !moment.Before(last.End) && !moment.Before(earliest) {
			reason = "it is outside its " + v1alpha1.AnnotationAwakeHours
		}
		// Otherwise sleep-after would keep it asleep through the start of its hours.
		idleSince = plan.Later(activeAt, last.Start)
		changes = append(changes, last.End, nextStart, earliest)
	}
	if s.after > 0 {
		if !moment.Before(idleSince.Add(s.after)) {
			reason = "it has had no activity for its " + v1alpha1.AnnotationSleepAfter
		}
		changes = append(changes, idleSince.Add(s.after))
	}
	return reason, slices.DeleteFunc(changes, func(change time.Time) bool { return !change.After(moment) })
}
