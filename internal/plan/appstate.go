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

// appState is an Application and where it stands with the namespace.
type appState struct {
	*Application
	// storedClaim is its stored claim, or nil.
	storedClaim *record.Claim
	// claim is what the record should say of it now.
	claim record.Claim
	// targetsNamespace says that its destination has this namespace's name.
	targetsNamespace     bool
	locality argocd.Locality
	managed  bool
	// eligible says that it passes every check for a new claim.
	eligible bool
	// permitted says that its project is known to permit the destination.
	permitted bool
	// refusalUncertain says that a refusal may come from a missing AppProject or cluster
	// Secret, and suspended that its claim waits for that to come back.
	refusalUncertain, suspended bool
	// namespaceByFlag says that only --manage-namespaces-for permits the Namespace kind.
	namespaceByFlag bool
	// endReason is why its stored claim has lost its ground, or empty.
	endReason string
}

func (p *planner) evaluateApp(app *Application) *appState {
	a := &appState{Application: app, storedClaim: p.stored.Claim(app.UID), targetsNamespace: app.Spec.Destination.Namespace == p.Name}
	own := readAppSettings(&app.ObjectMeta)
	set, setFaults := inheritFromAppSet(app, a.storedClaim)
	a.managed = isManaged(own, set, a.storedClaim)
	a.locality, _ = p.Argo.Installation.Locate(app.Spec.Destination)
	a.claim = p.desiredClaim(a, effectiveSettings(own.teardown, set), set)
	a.claim.InvalidKey = own.invalidKey

	var refusal string
	if a.targetsNamespace && a.managed {
		refusal = p.checkProject(a)
	}
	a.endReason = p.endReasonOf(a, refusal)
	if a.endReason != "" && a.refusalUncertain && a.live() && p.sameArgoInstall(a.claim) {
		a.suspended = p.suspend(a, refusal)
	} else if !a.refusalUncertain {
		a.claim.SuspendedUntil = time.Time{}
	}
	if a.suspended {
		a.endReason, refusal = "", ""
	}
	if a.permitted {
		refusal = p.namespaceRefusal()
	}
	if a.permitted && refusal == "" && a.storedClaim == nil {
		refusal = p.Argo.Installation.Ignores(app.Application)
	}
	a.eligible = a.permitted && refusal == "" && !a.Gone && p.sameArgoInstall(a.claim)
	if a.eligible && a.storedClaim == nil && !p.teardownDone(a) {
		if p.freeClaimSlots--; p.freeClaimSlots < 0 {
			a.eligible = false
			refusal = fmt.Sprintf("namespace %s has %d claims, the most that its record holds; use another namespace", p.Name, record.MaxClaims)
		}
	}

	if a.targetsNamespace && a.live() && p.Argo.AppNamespaces[a.Namespace] != "" {
		for _, fault := range slices.Concat(own.warnings, setFaults) {
			p.warn(a.reference(), v1alpha1.ReasonInvalidValue, fault)
		}
		if refusal != "" {
			p.warn(a.reference(), v1alpha1.ReasonClaimRefused, "Berth leaves the destination alone: "+refusal)
		}
	}
	return a
}

func (p *planner) desiredClaim(app *appState, terms record.Settings, set *record.AppSet) record.Claim {
	claim := record.Claim{Namespace: app.Namespace, Name: app.Name, UID: app.UID, AppNamespaceUID: p.Argo.AppNamespaces[app.Namespace], CRD: p.Argo.CRD}
	if app.storedClaim != nil {
		claim = *app.storedClaim
		claim.CreatedWith = p.Namespace.stillOn(claim.CreatedWith)
	}
	claim.Settings, claim.AppSet, claim.SyncDeleteFalse = terms, set, app.HasSyncDeleteFalse()
	seen := app.Cascade.After(app.Application.Application)
	claim.Cascade = claim.Cascade || seen.Seen
	claim.CascadeOff = claim.Cascade && (seen.Off || claim.CascadeOff && !seen.Seen)
	claim.FinalizerGivenUp = !app.hasFinalizer() && (claim.FinalizerGivenUp || app.FinalizerTries.Adds >= MaxFinalizerTries)
	return claim
}

// checkProject notes in the claim what the project allows, or returns why it allows nothing.
func (p *planner) checkProject(app *appState) string {
	permission := p.Argo.Installation.Permit(app.Application.Application)
	switch {
	case p.Name == "" && app.locality == argocd.Local:
		return "spec.destination.namespace is empty; name a namespace"
	case permission.Refusal != "":
		lostClusterSecret := app.claim.Registered && !permission.Registered && app.locality == argocd.Local
		app.refusalUncertain = permission.Uncertain || lostClusterSecret
		return permission.Refusal
	case !p.Policy.Projects.Match(app.Project()):
		return fmt.Sprintf("AppProject %q is not among Berth's --projects; add it there, or use another project", app.Project())
	}
	app.permitted, app.namespaceByFlag, app.claim.Registered = true, permission.NamespaceByFlag, permission.Registered
	app.claim.MayDelete, app.claim.MaySeed, app.claim.MayAttach = permission.Namespace, permission.Secrets, permission.ServiceAccounts
	return ""
}

func (p *planner) endReasonOf(app *appState, refusal string) string {
	switch {
	case app.storedClaim == nil:
		return ""
	case !app.targetsNamespace:
		return "its destination has changed"
	case !app.managed:
		return "it is no longer labelled " + v1alpha1.LabelManaged
	case app.locality == argocd.Remote:
		return refusal
	case !p.Argo.Installation.GlobalProjectsValid():
		return ""
	case !app.live() && app.refusalUncertain && !p.suspendedBeforeDeletion(app):
		// A project or a cluster's name often goes with the Application; the record stands in.
		return ""
	}
	return refusal
}

func (p *planner) namespaceRefusal() string {
	if !IsNamespaceName(p.Name) {
		return parse.Quote(p.Name) + " is not a namespace's name; use at most 63 lower-case letters, digits and dashes"
	}
	if protection := p.protectionReason(); protection != "" {
		return fmt.Sprintf("namespace %s is %s; use another namespace", p.Name, protection)
	}
	if p.Namespace != nil && p.Namespace.RecordIsNewer {
		return fmt.Sprintf("the record on namespace %s is never overwritten, since %s; upgrade Berth", p.Name, p.Namespace.RecordError)
	}
	return ""
}

func (p *planner) protectionReason() string {
	switch {
	case p.Policy.Protected.Match(p.Name):
		return "protected, as a system or source namespace or by --protected-namespaces"
	case p.Namespace != nil && p.Namespace.Protected:
		return "protected by " + v1alpha1.SwitchProtected
	}
	return ""
}

// sameArgoInstall reports whether the Argo CD under which a claim was made is still there.
func (p *planner) sameArgoInstall(claim record.Claim) bool {
	return claim.CRD != "" && claim.CRD == p.Argo.CRD && claim.AppNamespaceUID != "" && claim.AppNamespaceUID == p.Argo.AppNamespaces[claim.Namespace]
}

// waitsForArgo reports whether Argo CD still needs the namespace for a deleted Application.
func (p *planner) waitsForArgo(app *appState) bool {
	return app.deleting() && (app.Finalizing() || app.Operating() && !p.timedOut(app.DeletionTimestamp.Time))
}

func (p *planner) findApp(uid types.UID) *appState {
	for _, app := range p.apps {
		if app.UID == uid {
			return app
		}
	}
	return nil
}

// teardownDone reports whether a deleted Application has had its teardown here.
func (p *planner) teardownDone(app *appState) bool {
	return p.stored != nil && slices.Contains(p.stored.Ended, app.UID)
}

// unrecordedClaims are the live Applications whose claims are yet to be recorded.
func (p *planner) unrecordedClaims() []record.Claim {
	var claims []record.Claim
	for _, app := range p.apps {
		if app.eligible && app.live() && app.storedClaim == nil {
			claims = append(claims, app.claim)
		}
	}
	return claims
}

func (app *appState) live() bool     { return !app.Gone && app.DeletionTimestamp == nil }
func (app *appState) deleting() bool { return !app.Gone && app.DeletionTimestamp != nil }
