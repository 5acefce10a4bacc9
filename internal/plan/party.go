package plan

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/record"
)

// party is an Application and where it stands with the namespace.
type party struct {
	*Application
	// prior is its stored claim, or nil.
	prior *record.Claim
	// claim is what the record should say of it now.
	claim record.Claim
	// here says that its destination has this namespace's name.
	here     bool
	locality argocd.Locality
	managed  bool
	// eligible says that it passes every check for a new claim.
	eligible bool
	// permitted says that its project is known to permit the destination.
	permitted bool
	// uncertain says that a refusal may come from a missing AppProject or cluster
	// Secret, and suspended that its claim waits for that to come back.
	uncertain, suspended bool
	// namespaceByFlag says that only --manage-namespaces-for permits the Namespace kind.
	namespaceByFlag bool
	// lapse is why its stored claim has lost its ground, or empty.
	lapse string
}

func (p *pass) assess(app *Application) *party {
	a := &party{Application: app, prior: p.stored.Claim(app.UID), here: app.Spec.Destination.Namespace == p.Name}
	own := readWording(&app.ObjectMeta)
	set, setFaults := inherit(app, a.prior)
	a.managed = isManaged(own, set, a.prior)
	a.locality, _ = p.Argo.Installation.Locate(app.Spec.Destination)
	a.claim = p.claimOf(a, overlay(own.terms, set), set)
	a.claim.InvalidKey = own.invalidKey

	var refusal string
	if a.here && a.managed {
		refusal = p.permit(a)
	}
	a.lapse = p.lapseOf(a, refusal)
	if a.lapse != "" && a.uncertain && a.live() && p.argoHolds(a.claim) {
		a.suspended = p.suspend(a, refusal)
	} else if !a.uncertain {
		a.claim.SuspendedUntil = time.Time{}
	}
	if a.suspended {
		a.lapse, refusal = "", ""
	}
	if a.permitted {
		refusal = p.namespaceRefusal()
	}
	if a.permitted && refusal == "" && a.prior == nil {
		refusal = p.Argo.Installation.Ignores(app.Application)
	}
	a.eligible = a.permitted && refusal == "" && !a.Gone && p.argoHolds(a.claim)
	if a.eligible && a.prior == nil && !p.ended(a) {
		if p.room--; p.room < 0 {
			a.eligible = false
			refusal = fmt.Sprintf("namespace %s has %d claims, the most that its record holds; use another namespace", p.Name, record.MaxClaims)
		}
	}

	if a.here && a.live() && p.Argo.AppNamespaces[a.Namespace] != "" {
		for _, fault := range slices.Concat(own.faults, setFaults) {
			p.warn(a.reference(), v1alpha1.ReasonInvalidValue, fault)
		}
		if refusal != "" {
			p.warn(a.reference(), v1alpha1.ReasonClaimRefused, "Berth leaves the destination alone: "+refusal)
		}
	}
	return a
}

func (p *pass) claimOf(a *party, terms record.Settings, set *record.AppSet) record.Claim {
	claim := record.Claim{Namespace: a.Namespace, Name: a.Name, UID: a.UID, AppNamespaceUID: p.Argo.AppNamespaces[a.Namespace], CRD: p.Argo.CRD}
	if a.prior != nil {
		claim = *a.prior
		claim.CreatedWith = p.Namespace.stillOn(claim.CreatedWith)
	}
	claim.Settings, claim.AppSet, claim.SyncDeleteFalse = terms, set, a.HasSyncDeleteFalse()
	seen := a.Cascade.After(a.Application.Application)
	claim.Cascade = claim.Cascade || seen.Seen
	claim.CascadeOff = claim.Cascade && (seen.Off || claim.CascadeOff && !seen.Seen)
	claim.FinalizerGivenUp = !a.held() && (claim.FinalizerGivenUp || a.FinalizerTries.Adds >= MaxFinalizerTries)
	return claim
}

// permit notes in the claim what the project allows, or returns why it allows nothing.
func (p *pass) permit(a *party) string {
	permission := p.Argo.Installation.Permit(a.Application.Application)
	switch {
	case p.Name == "" && a.locality == argocd.Local:
		return "spec.destination.namespace is empty; name a namespace"
	case permission.Refusal != "":
		lostClusterSecret := a.claim.Registered && !permission.Registered && a.locality == argocd.Local
		a.uncertain = permission.Uncertain || lostClusterSecret
		return permission.Refusal
	case !p.Policy.Projects.Match(a.Project()):
		return fmt.Sprintf("AppProject %q is not among Berth's --projects; add it there, or use another project", a.Project())
	}
	a.permitted, a.namespaceByFlag, a.claim.Registered = true, permission.NamespaceByFlag, permission.Registered
	a.claim.MayDelete, a.claim.MaySeed, a.claim.MayAttach = permission.Namespace, permission.Secrets, permission.ServiceAccounts
	return ""
}

func (p *pass) lapseOf(a *party, refusal string) string {
	switch {
	case a.prior == nil:
		return ""
	case !a.here:
		return "its destination has changed"
	case !a.managed:
		return "it is no longer labelled " + v1alpha1.LabelManaged
	case a.locality == argocd.Remote:
		return refusal
	case !p.Argo.Installation.GlobalProjectsValid():
		return ""
	case !a.live() && a.uncertain && !p.suspendedBeforeDeletion(a):
		// A project or a cluster's name often goes with the Application; the record stands in.
		return ""
	}
	return refusal
}

func (p *pass) namespaceRefusal() string {
	if !IsNamespaceName(p.Name) {
		return parse.Quote(p.Name) + " is not a namespace's name; use at most 63 lower-case letters, digits and dashes"
	}
	if protection := p.protection(); protection != "" {
		return fmt.Sprintf("namespace %s is %s; use another namespace", p.Name, protection)
	}
	if p.Namespace != nil && p.Namespace.RecordIsNewer {
		return fmt.Sprintf("the record on namespace %s is never overwritten, since %s; upgrade Berth", p.Name, p.Namespace.RecordError)
	}
	return ""
}

func (p *pass) protection() string {
	switch {
	case p.Policy.Protected.Match(p.Name):
		return "protected, as a system or source namespace or by --protected-namespaces"
	case p.Namespace != nil && p.Namespace.Protected:
		return "protected by " + v1alpha1.SwitchProtected
	}
	return ""
}

// argoHolds reports whether the Argo CD under which a claim was made is still there.
func (p *pass) argoHolds(claim record.Claim) bool {
	return claim.CRD != "" && claim.CRD == p.Argo.CRD && claim.AppNamespaceUID != "" && claim.AppNamespaceUID == p.Argo.AppNamespaces[claim.Namespace]
}

// awaitsArgo reports whether Argo CD still needs the namespace for a deleted Application.
func (p *pass) awaitsArgo(a *party) bool {
	return a.deleting() && (a.Finalizing() || a.Operating() && !p.timedOut(a.DeletionTimestamp.Time))
}

func (p *pass) party(uid types.UID) *party {
	for _, a := range p.parties {
		if a.UID == uid {
			return a
		}
	}
	return nil
}

// ended reports whether a deleted Application has had its teardown here.
func (p *pass) ended(a *party) bool {
	return p.stored != nil && slices.Contains(p.stored.Ended, a.UID)
}

// arrivals are the live Applications whose claims are yet to be recorded.
func (p *pass) arrivals() []record.Claim {
	var claims []record.Claim
	for _, a := range p.parties {
		if a.eligible && a.live() && a.prior == nil {
			claims = append(claims, a.claim)
		}
	}
	return claims
}

func (a *party) live() bool     { return !a.Gone && a.DeletionTimestamp == nil }
func (a *party) deleting() bool { return !a.Gone && a.DeletionTimestamp != nil }
