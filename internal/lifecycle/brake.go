package lifecycle

import (
	"fmt"
	"time"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/record"
)

// MassDeletionSize is how many namespaces of a set without Applications must be waiting for Berth to warn.
const MassDeletionSize = 3

const brakeCause = "the volumes of an ApplicationSet's namespace get --brake-period for their Application to return"

// AppSetState is a live ApplicationSet.
type AppSetState struct {
	AppSet *argocd.ApplicationSet
	// IsEmptied says that it has no Application left, while MassDeletionSize or more of its namespaces wait for --brake-period.
	IsEmptied bool
}

// liveSetOf is the set behind a claim, or nil if there is none, if it is being deleted, or if it has orphaned the Application.
func (p *planner) liveSetOf(claim record.Claim) *argocd.ApplicationSet {
	var set *argocd.ApplicationSet
	if app := p.FindApp(claim.UID); app != nil {
		set = app.AppSet
	} else if state := p.in.AppSets[claim.ApplicationSet()]; state != nil {
		set = state.AppSet
	}
	if set == nil || set.DeletionTimestamp != nil || claim.AppSet == nil {
		return nil
	}
	return set
}

// brakePeriodOf is how long a claim's end leaves the namespace for its Application to return to. A generator
// that answers wrongly cannot be told from requests that close, so every volume of a live set gets that time.
func (p *planner) brakePeriodOf(claim record.Claim, hasVolume bool) time.Duration {
	if hasVolume && p.liveSetOf(claim) != nil {
		return p.Policy.BrakePeriod
	}
	return 0
}

// warnOfEmptiedSet gives every waiting namespace of a set the same Warning, so that deduplication leaves one Event.
func (p *planner) warnOfEmptiedSet() {
	if !p.Stored.IsBraked(p.Now) {
		return
	}
	claim := p.Stored.Pending.Claim
	state := p.in.AppSets[claim.ApplicationSet()]
	if state == nil || !state.IsEmptied {
		return
	}
	p.RevisitAt(claim.BrakedUntil)
	set := corev1.ObjectReference{
		APIVersion: argocd.GroupVersion.String(), Kind: application.ApplicationSetKind,
		Namespace: state.AppSet.Namespace, Name: state.AppSet.Name, UID: state.AppSet.UID,
	}
	p.Warn(set, v1alpha1.ReasonMassDeletion, fmt.Sprintf(
		"The set has no Application left, as when its generator returns nothing, and %d or more of its namespaces hold volumes. "+
			"Their deletion waits for --brake-period, and an Application that returns cancels it. "+
			"Check the generator; berth status lists the namespaces", MassDeletionSize))
}
