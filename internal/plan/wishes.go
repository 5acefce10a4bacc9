package plan

import (
	"slices"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/record"
)

// maxSurvivors bounds the record. More of them keep the namespace outright.
const maxSurvivors = 50

// remember adds a departing claim's terms to the wishes, and reports whether it
// leaves workloads behind on purpose.
func (p *pass) remember(w *record.Wishes, e ending, contents Contents) bool {
	claim := e.claim
	if claim.Terms.OnDelete == v1alpha1.OnDeleteKeep {
		w.KeptBy = claim.Application()
	}
	p.postpone(w, p.graceOf(claim))
	if claim.Terms.OnDelete == v1alpha1.OnDeleteForce {
		return false
	}
	if why := staysBecause(claim); why != "" {
		w.Stay = why
		return true
	}
	survivors := p.survivorsOf(e, contents)
	if len(survivors) == 0 {
		return false
	}
	stillThere := slices.DeleteFunc(w.Survivors, func(name string) bool { return !slices.Contains(contents.Workloads, name) })
	w.Survivors = slices.Compact(slices.Sorted(slices.Values(append(stillThere, survivors...))))
	if len(w.Survivors) > maxSurvivors {
		w.Survivors, w.Stay = nil, "the workloads of Application "+claim.Application()+" have outlived it"
	}
	return true
}

func (p *pass) postpone(w *record.Wishes, by time.Duration) {
	if deadline := p.deadline(by); by > 0 && deadline.After(w.NotBefore) {
		w.NotBefore = deadline
	}
}

// staysBecause gives the sign that a claim's workloads are to outlive it, or is empty.
func staysBecause(claim record.Claim) string {
	switch {
	case claim.Set != nil && claim.Set.Preserve:
		return "ApplicationSet " + claim.Set.Name + " has preserveResourcesOnDeletion"
	case claim.Spares:
		return "Application " + claim.Application() + " has the sync option Delete=false"
	case claim.CascadeOff:
		return "Argo CD's resources finalizer was taken off Application " + claim.Application() + ", as --cascade=false does"
	}
	return ""
}

// survivorsOf are the workloads that a cascade would have deleted. They show a
// non-cascading delete that Berth did not see.
func (p *pass) survivorsOf(e ending, contents Contents) []string {
	if !e.claim.Cascade {
		return nil
	}
	if e.cause == vanished {
		return contents.Workloads
	}
	var survivors []string
	for _, resource := range e.party.Status.Resources {
		name := resource.Kind + "/" + resource.Name
		if (resource.Namespace == "" || resource.Namespace == p.Name) && slices.Contains(contents.Workloads, name) {
			survivors = append(survivors, name)
		}
	}
	return survivors
}
