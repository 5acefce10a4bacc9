package lifecycle

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/claimant"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/seed"
)

func (p *planner) owns(update *recordUpdate) bool {
	adopted := p.Namespace != nil && p.Namespace.Adopt
	return update.Owned || adopted
}

// decideOwnership decides whether Berth owns a namespace that gets new claims. It reports false while that waits for its contents.
func (p *planner) decideOwnership(update *recordUpdate, claimants []*claimant.App) (isDecided bool) {
	var candidates []*claimant.App
	switch {
	case p.Stored == nil && p.Namespace.RecordError == "":
		if _, keep := p.lostRecordSign(claimants); !keep {
			candidates = slices.DeleteFunc(slices.Clone(claimants), func(app *claimant.App) bool { return !p.createdFor(app) })
		}
	case slices.ContainsFunc(claimants, p.inheritsOwnership):
		return true
	case update.Owned && update.IsKept() && update.LeftBy == "":
		// An earlier release did not store which Application had left.
		candidates = claimants
	}

	var contents Contents
	if slices.ContainsFunc(candidates, func(app *claimant.App) bool { return p.Namespace.Created.Before(app.CreationTimestamp.Time) }) {
		if contents, isDecided = p.inspect(ContentsQuery{Kinds: podAndVolumeKinds}); !isDecided {
			return false
		}
	}
	update.Owned = slices.ContainsFunc(candidates, func(app *claimant.App) bool {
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
func (p *planner) inheritsOwnership(app *claimant.App) bool {
	if p.Stored == nil {
		return false
	}
	if p.Stored.IsKept() {
		return p.Stored.LeftBy == app.Claim.Application()
	}
	return slices.ContainsFunc(p.Stored.AllClaims(), func(claim record.Claim) bool {
		other := p.FindApp(claim.UID)
		switch isShared := p.Stored.Pending == nil && other != nil && !other.Gone; {
		case isShared:
			return true
		case claim.Project != "":
			return claim.Project == app.Claim.Project
		}
		return claim.Application() == app.Claim.Application() || claim.AppSet != nil && claim.ApplicationSet() == app.Claim.ApplicationSet()
	})
}

// createdFor reports whether the namespace was created within --adopt-within of an Application, or of its claim.
func (p *planner) createdFor(app *claimant.App) bool {
	if p.clusterMayBeRestored(app) {
		return false
	}
	within := p.Policy.AdoptWithin
	near := func(t time.Time) bool { return p.Namespace.Created.Sub(t).Abs() <= within }
	return within > 0 && (near(app.CreationTimestamp.Time) || near(p.Now))
}

// clusterMayBeRestored reports whether a namespace's age says nothing about whom it was made
// for. On a cluster that has been rebuilt every namespace is young, also one that a backup brought.
func (p *planner) clusterMayBeRestored(app *claimant.App) bool {
	return p.Cluster.Replaced || p.Cluster.Created.Sub(app.CreationTimestamp.Time) > p.Policy.AdoptWithin
}

// lostRecordSign returns evidence that a namespace without a record once had one, or is empty.
// keep says that the evidence is strong enough for Berth not to own the namespace.
func (p *planner) lostRecordSign(claimants []*claimant.App) (sign string, keep bool) {
	if object := seed.CopyForApplications(p.seedInput()); object != nil {
		return "it holds Berth's copy " + object.Name, true
	}
	// A running Berth claims a new namespace within moments.
	namespaceIsNew := p.Now.Sub(p.Namespace.Created) < time.Minute
	for _, app := range claimants {
		knownToThisProcess := app.FinalizerTries.Adds > 0 || app.LastClaim.Namespace != ""
		if !app.HasFinalizer() || knownToThisProcess {
			continue
		}
		// The finalizer alone is weak evidence: a crash before the record was written looks the same.
		syncReplaces := app.Replaces() || p.Namespace.ReplacedOnSync
		mayHaveBeenReplaced := syncReplaces && !namespaceIsNew
		if app.FinalizerFromBerth || mayHaveBeenReplaced {
			return "Application " + app.Claim.Application() + " already has Berth's finalizer", syncReplaces
		}
	}
	return "", false
}

// warnOfLostRecord warns if a namespace that gets its first record now seems to have had one before.
func (p *planner) warnOfLostRecord(update *recordUpdate, claimants []*claimant.App) {
	if p.Stored != nil || p.Namespace.RecordError != "" {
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
		note += "To rule out its deletion, run " + p.Command("keep")
	}
	claims := make([]record.Claim, len(claimants))
	for i, app := range claimants {
		claims[i] = app.Claim
	}
	p.addWarningEvents(update, v1alpha1.ReasonRecordIgnored, note, claims...)
}

// platformNamespaces are those of OpenShift and Deckhouse. Unlike protected ones they are seeded, since users deploy into some.
var platformNamespaces = parse.Patterns{"openshift", "openshift-*", "d8-*"}

// whyNeverDeleted says what rules a deletion out whoever created the namespace, or is empty.
func (p *planner) whyNeverDeleted() string {
	switch adopted := p.Namespace != nil && p.Namespace.Adopt; {
	case p.ProtectionReason() != "":
		return "it is " + p.ProtectionReason()
	case platformNamespaces.Match(p.Name) && !adopted:
		return "its name is that of a namespace of OpenShift or Deckhouse, and it lacks " + v1alpha1.SwitchAdopt
	}
	return ""
}
