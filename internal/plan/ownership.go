package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/record"
)

func (p *pass) owns(d *draft) bool {
	return d.Owned || p.Namespace != nil && p.Namespace.Adopt
}

// madeFor reports whether the namespace came into being with an Application or its claim.
func (p *pass) madeFor(a *party) bool {
	within := p.Policy.AdoptWithin
	near := func(t time.Time) bool { return p.Namespace.Created.Sub(t).Abs() <= within }
	return within > 0 && (near(a.CreationTimestamp.Time) || near(p.Now))
}

// lostRecordSign says why a namespace without a record may have had one, or is empty.
// If it is certain enough, the namespace may have been meant to stay.
func (p *pass) lostRecordSign(joiners []*party) (sign string, keep bool) {
	if object := p.seedInput().CopyForApplications(); object != nil {
		return "it holds Berth's copy " + object.Name, true
	}
	for _, a := range joiners {
		if !a.held() || a.FinalizerTries.Adds > 0 || a.LastClaim.Namespace != "" {
			continue
		}
		// A running Berth claims a new namespace within moments.
		replaced, isNew := a.Replaces() || p.Namespace.Replaced, p.Now.Sub(p.Namespace.Created) < time.Minute
		// A crash between the finalizer and the record looks the same.
		if a.FinalizerFromBerth || replaced && !isNew {
			return "Application " + a.claim.Application() + " already has Berth's finalizer", replaced
		}
	}
	return "", false
}

// firstOwnership decides whether Berth owns a namespace that gets its first record now.
func (p *pass) firstOwnership(d *draft, joiners []*party) bool {
	sign, keep := p.lostRecordSign(joiners)
	if sign == "" {
		return slices.ContainsFunc(joiners, p.madeFor)
	}
	note := fmt.Sprintf("Namespace %s has no %s, although %s. If the record was removed while Berth was not running, as by a sync with Replace=true, "+
		"what earlier Applications asked for is lost. ", p.Name, v1alpha1.AnnotationRecord, sign)
	if keep {
		note += "So Berth does not own the namespace; label it " + v1alpha1.SwitchAdopt + "=true to hand it over"
	} else {
		note += "To rule out its deletion, run berth keep " + p.Name
	}
	claims := make([]record.Claim, len(joiners))
	for i, a := range joiners {
		claims[i] = a.claim
	}
	p.tellWarning(d, v1alpha1.ReasonRecordIgnored, note, claims...)
	return !keep && slices.ContainsFunc(joiners, p.madeFor)
}
