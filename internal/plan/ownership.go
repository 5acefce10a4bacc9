package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/record"
)

func (p *planner) owns(update *recordUpdate) bool {
	adopted := p.Namespace != nil && p.Namespace.Adopt
	return update.Owned || adopted
}

// decideOwnership decides whether Berth owns a namespace that gets new claims. It reports false while that waits for its contents.
func (p *planner) decideOwnership(update *recordUpdate, claimants []*appState) (isDecided bool) {
	var candidates []*appState
	switch {
	case p.stored == nil && p.Namespace.RecordError == "":
		if _, keep := p.lostRecordSign(claimants); !keep {
			candidates = slices.DeleteFunc(slices.Clone(claimants), func(app *appState) bool { return !p.createdFor(app) })
		}
	case slices.ContainsFunc(claimants, p.inheritsOwnership):
		return true
	case update.Owned && update.IsKept() && update.LeftBy == "":
		// An earlier release did not store which Application had left.
		candidates = claimants
	}

	var contents Contents
	if slices.ContainsFunc(candidates, func(app *appState) bool { return p.Namespace.Created.Before(app.CreationTimestamp.Time) }) {
		if contents, isDecided = p.inspect(ContentsQuery{Kinds: podAndVolumeKinds}); !isDecided {
			return false
		}
	}
	update.Owned = slices.ContainsFunc(candidates, func(app *appState) bool {
		return !slices.ContainsFunc(contents, func(object Object) bool { return object.Created.Before(app.CreationTimestamp.Time) })
	})
	if !update.Owned && len(update.Claims) == 0 {
		update.Retention = record.Retention{}
	}
	p.warnOfLostRecord(update, claimants)
	return true
}

// inheritsOwnership reports whether a new claim leaves the ownership as it is: in a shared namespace,
// for a claim of the same project during a wait, and for the Application that had left.
func (p *planner) inheritsOwnership(app *appState) bool {
	if p.stored == nil {
		return false
	}
	if p.stored.IsKept() {
		return p.stored.LeftBy == app.claim.Application()
	}
	return slices.ContainsFunc(p.stored.AllClaims(), func(claim record.Claim) bool {
		other := p.findApp(claim.UID)
		switch isShared := p.stored.Pending == nil && other != nil && !other.Gone; {
		case isShared:
			return true
		case claim.Project != "":
			return claim.Project == app.claim.Project
		}
		return claim.Application() == app.claim.Application() || claim.AppSet != nil && claim.ApplicationSet() == app.claim.ApplicationSet()
	})
}

// createdFor reports whether the namespace was created within --adopt-within of an Application, or of its claim.
func (p *planner) createdFor(app *appState) bool {
	if p.clusterMayBeRestored(app) {
		return false
	}
	within := p.Policy.AdoptWithin
	near := func(t time.Time) bool { return p.Namespace.Created.Sub(t).Abs() <= within }
	return within > 0 && (near(app.CreationTimestamp.Time) || near(p.Now))
}

// lostRecordSign returns evidence that a namespace without a record once had one, or is empty.
// keep says that the evidence is strong enough for Berth not to own the namespace.
func (p *planner) lostRecordSign(claimants []*appState) (sign string, keep bool) {
	if object := p.seedInput().CopyForApplications(); object != nil {
		return "it holds Berth's copy " + object.Name, true
	}
	// A running Berth claims a new namespace within moments.
	namespaceIsNew := p.Now.Sub(p.Namespace.Created) < time.Minute
	for _, app := range claimants {
		knownToThisProcess := app.FinalizerTries.Adds > 0 || app.LastClaim.Namespace != ""
		if !app.hasFinalizer() || knownToThisProcess {
			continue
		}
		// The finalizer alone is weak evidence: a crash before the record was written looks the same.
		syncReplaces := app.Replaces() || p.Namespace.ReplacedOnSync
		mayHaveBeenReplaced := syncReplaces && !namespaceIsNew
		if app.FinalizerFromBerth || mayHaveBeenReplaced {
			return "Application " + app.claim.Application() + " already has Berth's finalizer", syncReplaces
		}
	}
	return "", false
}

// warnOfLostRecord warns if a namespace that gets its first record now seems to have had one before.
func (p *planner) warnOfLostRecord(update *recordUpdate, claimants []*appState) {
	if p.stored != nil || p.Namespace.RecordError != "" {
		return
	}
	sign, keep := p.lostRecordSign(claimants)
	if sign == "" {
		return
	}
	note := fmt.Sprintf("Namespace %s has no %s, although %s. "+
		"If the record was removed while Berth was not running, as by a sync with Replace=true, "+
		"what earlier Applications asked for is lost. ", p.Name, v1alpha1.AnnotationRecord, sign)
	if keep {
		note += "So Berth does not own the namespace; label it " + v1alpha1.SwitchAdopt + "=true to hand it over"
	} else {
		note += "To rule out its deletion, run " + p.command("keep")
	}
	claims := make([]record.Claim, len(claimants))
	for i, app := range claimants {
		claims[i] = app.claim
	}
	p.addWarningEvents(update, v1alpha1.ReasonRecordIgnored, note, claims...)
}

// platformNamespaces are those of OpenShift and Deckhouse. Unlike protected ones they are seeded, since users deploy into some.
var platformNamespaces = parse.Patterns{"openshift", "openshift-*", "d8-*"}

// whyNeverDeleted says what rules a deletion out whoever created the namespace, or is empty.
func (p *planner) whyNeverDeleted() string {
	switch adopted := p.Namespace != nil && p.Namespace.Adopt; {
	case p.protectionReason() != "":
		return "it is " + p.protectionReason()
	case platformNamespaces.Match(p.Name) && !adopted:
		return "its name is that of a namespace of OpenShift or Deckhouse, and it lacks " + v1alpha1.SwitchAdopt
	}
	return ""
}
