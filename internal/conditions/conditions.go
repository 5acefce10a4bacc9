// Package conditions decides which conditions Berth shows in the status of an Application. It is pure, as package plan describes.
package conditions

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/sleep"
)

// A new leader needs a moment to find each Warning again: a write has to fail a few times before it is reported.
// For that long, a BerthWarning of the last leader's stands, so that a restart writes nothing.
const warmUp = 30 * time.Second

// maxWarnings bounds the lines of one condition.
const maxWarnings = 10

// WriteConditions is the one write of this job.
const WriteConditions plan.Verb = "write conditions"

// Input is everything that decides the conditions of the Applications that target one namespace.
type Input struct {
	*sleep.Input
	// Warnings are those that the other jobs now report, by Application.
	Warnings map[types.UID][]plan.Event
	// Started is when those jobs began.
	Started time.Time
}

// Plan has an Action for each Application whose conditions are out of date.
type Plan struct {
	plan.Step
	Actions []Action
}

// Action replaces Berth's conditions on one Application.
type Action struct {
	plan.Write
	Application *argocd.Application
	Conditions  []argocd.Condition
}

// Decide returns no Action for an Application that is well, and has no condition of Berth's.
func Decide(in *Input) (p Plan) {
	if !in.Argo.Readable || in.Cluster.IsConnecting() {
		return p
	}
	for _, app := range in.Applications {
		if app.Gone || app.OnOtherCluster || app.Spec.Destination.Namespace != in.Name {
			continue
		}
		wanted := slices.Concat(in.asleep(&app), in.warning(&app, &p.Step))
		if !slices.Equal(wanted, app.BerthsConditions()) {
			p.Actions = append(p.Actions, Action{
				Write:       plan.Write{Verb: WriteConditions, Object: plan.ApplicationReference(app.Application), Reason: "they are out of date"},
				Application: app.Application, Conditions: wanted,
			})
		}
	}
	return p
}

func (in *Input) asleep(app *plan.Application) []argocd.Condition {
	// The namespace most likely sleeps on while its cluster does not answer.
	if outage := in.Cluster.Outage; outage != nil && outage.Kind == plan.Unreachable {
		return stored(app, v1alpha1.ConditionBerthAsleep)
	}
	return in.condition(app, v1alpha1.ConditionBerthAsleep, sleep.Describe(in.Input, app))
}

func (in *Input) warning(app *plan.Application, step *plan.Step) []argocd.Condition {
	current, warmAt := stored(app, v1alpha1.ConditionBerthWarning), in.Started.Add(warmUp)
	if len(current) > 0 && in.Now.Before(warmAt) && !(&metav1.Time{Time: in.Started}).Before(current[0].LastTransitionTime) {
		step.RequeueAt(warmAt, plan.Bulk)
		return current
	}
	var lines []string
	for _, warning := range in.Warnings[app.UID] {
		if !warning.IsNoCondition {
			lines = append(lines, warning.Reason+": "+parse.EventNote(warning.Note))
		}
	}
	slices.Sort(lines)
	lines = slices.Compact(lines)
	if len(lines) > maxWarnings {
		lines = append(lines[:maxWarnings], fmt.Sprintf("%d more are among its Events", len(lines)-maxWarnings))
	}
	return in.condition(app, v1alpha1.ConditionBerthWarning, strings.Join(lines, "\n"))
}

// condition is none for an empty message, and the stored one if that has the message.
func (in *Input) condition(app *plan.Application, conditionType, message string) []argocd.Condition {
	if message == "" {
		return nil
	}
	if current := stored(app, conditionType); len(current) > 0 && current[0].Message == message {
		return current
	}
	// The time is stored in whole seconds, and must still be after the start, or it would pass for the last leader's.
	at := in.Now
	if earliest := in.Started.Truncate(time.Second).Add(time.Second); at.Before(earliest) {
		at = earliest
	}
	return []argocd.Condition{{Type: conditionType, Message: message, LastTransitionTime: &metav1.Time{Time: at}}}
}

// stored has the Application's first condition of a type, if there is any.
func stored(app *plan.Application, conditionType string) []argocd.Condition {
	for _, condition := range app.Status.Conditions {
		if condition.Type == conditionType {
			return []argocd.Condition{condition}
		}
	}
	return nil
}
