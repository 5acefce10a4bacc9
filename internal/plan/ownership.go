package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/record"
)

func (p *planner) owns(update *recordUpdate) bool {
	return update.Owned || p.Namespace != nil && p.Namespace.Adopt
}

// createdFor reports whether the namespace came into being with an Application or its claim.
func (p *planner) createdFor(app *appState) bool {
	within := p.Policy.AdoptWithin
	near := func(t time.Time) bool { return p.Namespace.Created.Sub(t).Abs() <= within }
	return within > 0 && (near(app.CreationTimestamp.Time) || near(p.Now))
}

// lostRecordSign says why a namespace without a record may have had one, or is empty.
// If it is certain enough, the namespace may have been meant to stay.
func (p *planner) lostRecordSign(claimants []*appState) (sign string, keep bool) {
	if object := p.seedInput().CopyForApplications(); object != nil {
		return "it holds Berth's copy " + object.Name, true
	}
	for _, app := range claimants {
		if !app.hasFinalizer() || app.FinalizerTries.Adds > 0 || app.LastClaim.Namespace != "" {
			continue
		}
		// A running Berth claims a new namespace within moments.
		replaced, isNew := app.Replaces() || p.Namespace.Replaced, p.Now.Sub(p.Namespace.Created) < time.Minute
		// A crash between the finalizer and the record looks the same.
		if app.FinalizerFromBerth || replaced && !isNew {
			return "Application " + app.claim.Application() + " already has Berth's finalizer", replaced
		}
	}
	return "", false
}

// firstOwnership decides whether Berth owns a namespace that gets its first record now.
func (p *planner) firstOwnership(update *recordUpdate, claimants []*appState) bool {
	sign, keep := p.lostRecordSign(claimants)
	if sign == "" {
		return slices.ContainsFunc(claimants, p.createdFor)
	}
	note := fmt.Sprintf("Namespace %s has no %s, although %s. If the record was removed while Berth was not running, as by a sync with Replace=true, "+
		"what earlier Applications asked for is lost. ", p.Name, v1alpha1.AnnotationRecord, sign)
	if keep {
		note += "So Berth does not own the namespace; label it " + v1alpha1.SwitchAdopt + "=true to hand it over"
	} else {
		note += "To rule out its deletion, run berth keep " + p.Name
	}
	claims := make([]record.Claim, len(claimants))
	for i, app := range claimants {
		claims[i] = app.claim
	}
	p.addWarningEvents(update, v1alpha1.ReasonRecordIgnored, note, claims...)
	return !keep && slices.ContainsFunc(claimants, p.createdFor)
}
