package plan

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/record"
)

// appState is an Application, evaluated against the namespace that is being planned.
type appState struct {
	*Application
	// storedClaim is its claim in the stored record, or nil.
	storedClaim *record.Claim
	// claim is what the record should say about it now.
	claim record.Claim
	// targetsNamespace says that its destination has this namespace's name, here or on a cluster that Berth does not serve.
	targetsNamespace bool
	locality         argocd.Locality
	// managed says that it has opted in, itself or through its ApplicationSet.
	managed bool
	// permitted says that its project is known to permit the destination.
	permitted bool
	// eligible says that it passes every check for a new claim.
	eligible bool
	// refusalUncertain says that it may be refused only because an AppProject or a cluster Secret is missing.
	refusalUncertain bool
	// suspended says that its claim waits for that object to come back.
	suspended bool
	// These say that its project permits those kinds. No teardown depends on them, so the record does not hold them.
	mayNamespace, mayConfigMaps, mayPods bool
	// account is whom Argo CD impersonates for it, and denial is what that account may not do.
	account argocd.Impersonation
	denial  Denial
	// namespaceByFlag says that only --manage-namespaces-for permits the Namespace kind.
	namespaceByFlag bool
	// projectWarnings are about its AppProject.
	projectWarnings []string
	// schedule says when it lets the namespace sleep.
	schedule schedule
	// refusal says why it may not claim the namespace, or is empty.
	refusal string
	// endReason says why its stored claim is no longer valid, or is empty.
	endReason string
}

// evaluateApp works out an Application's claim, and whether it may start or keep that claim.
func (p *planner) evaluateApp(input *Application) *appState {
	app := &appState{
		Application:      input,
		storedClaim:      p.stored.Claim(input.UID),
		targetsNamespace: input.Spec.Destination.Namespace == p.Name && !input.OnOtherCluster,
	}
	own := readAppSettings(&app.ObjectMeta)
	set, setWarnings := inheritFromAppSet(input, app.storedClaim)
	app.managed = isManaged(own, set, app.storedClaim)
	app.locality, _ = p.Argo.Config.Locate(app.Spec.Destination)
	app.claim = p.desiredClaim(app, own, set)
	app.schedule = readSchedule(input)

	var refusal string
	if app.targetsNamespace && app.managed {
		refusal = p.checkProject(app)
	}
	app.endReason = p.endReasonOf(app, refusal)
	p.updateSuspension(app, refusal)
	if app.suspended {
		app.endReason, refusal = "", ""
	}
	if app.permitted {
		app.eligible, refusal = p.checkEligibility(app)
	}
	app.refusal = refusal
	p.warnOfApp(app, slices.Concat(own.warnings, setWarnings, app.schedule.warnings, app.projectWarnings), refusal)
	return app
}

// checkEligibility makes the checks that follow those of the project, and reserves a slot in
// the record for a new claim. The refusal is empty where the user has nothing to correct.
func (p *planner) checkEligibility(app *appState) (eligible bool, refusal string) {
	isNew := app.storedClaim == nil
	refusal = p.namespaceRefusal()
	if refusal == "" && isNew {
		refusal = p.Argo.Config.IgnoreReason(app.Application.Application)
	}
	if refusal != "" || app.Gone || !p.sameArgoInstall(app.claim) {
		return false, refusal
	}
	if !isNew || p.teardownDone(app) {
		return true, ""
	}
	if p.freeClaimSlots <= 0 {
		return false, fmt.Sprintf("namespace %s has %d claims, the most that its record holds; use another namespace", p.Name, record.MaxClaims)
	}
	p.freeClaimSlots--
	return true, ""
}

// warnOfApp warns of invalid settings and of a refused claim. Only the plan for the
// Application's destination does so, and only while an Event can be stored beside it.
func (p *planner) warnOfApp(app *appState, invalidSettings []string, refusal string) {
	appNamespaceIsLive := p.Argo.AppNamespaces[app.Namespace] != ""
	if !app.targetsNamespace || !app.live() || !appNamespaceIsLive {
		return
	}
	for _, message := range invalidSettings {
		p.warn(app.reference(), v1alpha1.ReasonInvalidValue, message)
	}
	if refusal != "" {
		p.warn(app.reference(), v1alpha1.ReasonClaimRefused, "Berth leaves the destination alone: "+refusal)
	}
}

// desiredClaim returns the stored claim, or a new one, updated from the Application's current state.
func (p *planner) desiredClaim(app *appState, own appSettings, set *record.AppSet) record.Claim {
	claim := record.Claim{
		Namespace: app.Namespace, Name: app.Name, UID: app.UID,
		AppNamespaceUID: p.Argo.AppNamespaces[app.Namespace], CRD: p.Argo.CRD,
	}
	if app.storedClaim != nil {
		claim = *app.storedClaim
		claim.CreatedWith = p.Namespace.stillOn(claim.CreatedWith)
	}
	claim.Settings = effectiveSettings(own.teardown, set)
	claim.InvalidKey = own.invalidKey
	// An older claim gets no project while it lives, since that alone is not worth a write.
	if app.storedClaim == nil || claim.Project != "" || !app.live() {
		claim.Project = string(argocd.FingerprintOf([]byte(app.Project())))
	}
	claim.AppSet = set
	claim.SyncDeleteFalse = app.HasSyncDeleteFalse()

	// The stored history stands until this process has seen the resources finalizer itself.
	observed := app.Cascade.After(app.Application.Application)
	stillOff := claim.CascadeOff && !observed.Seen
	claim.Cascade = claim.Cascade || observed.Seen
	claim.CascadeOff = claim.Cascade && (observed.Off || stillOff)

	outOfTries := claim.FinalizerGivenUp || app.FinalizerTries.Adds >= MaxFinalizerTries
	claim.FinalizerGivenUp = outOfTries && !app.hasFinalizer()
	return claim
}

// checkProject stores in the claim what the AppProject permits, or returns why it permits nothing.
func (p *planner) checkProject(app *appState) (refusal string) {
	permission := p.Argo.Config.Permit(app.Application.Application)
	if permission.BadPattern != "" {
		app.projectWarnings = []string{permission.BadPattern}
	}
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
	app.permitted = true
	app.mayNamespace, app.mayConfigMaps, app.mayPods = permission.Namespace, permission.ConfigMaps, permission.Pods
	app.account, app.denial = permission.Impersonation, p.denialFor(permission.Impersonation)
	app.namespaceByFlag = permission.NamespaceByFlag
	app.claim.Registered = permission.Registered
	app.claim.MayDelete = permission.Namespace && !app.denial.DeleteNamespace
	app.claim.AccountDenied = permission.Namespace && app.denial.DeleteNamespace
	app.claim.MaySeed = permission.Secrets
	app.claim.MayAttach = permission.ServiceAccounts
	return ""
}

// endReasonOf says why a stored claim is no longer valid, or is empty. refusal is the result of checkProject.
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
	case !p.Argo.Config.GlobalProjectsValid():
		return ""
	case !app.live() && app.refusalUncertain && !p.suspendedBeforeDeletion(app):
		// An AppProject or a cluster Secret is often deleted together with its Application.
		// The teardown then uses the permissions in the record.
		return ""
	}
	return refusal
}

// namespaceRefusal says why no Application may claim the namespace, or is empty.
func (p *planner) namespaceRefusal() string {
	if !IsNamespaceName(p.Name) {
		return parse.Quote(p.Name) + " is not a namespace's name; use at most 63 lower-case letters, digits and dashes"
	}
	if protection := p.protectionReason(); protection != "" {
		return fmt.Sprintf("namespace %s is %s; use another namespace", p.Name, protection)
	}
	if p.Namespace != nil && p.Namespace.RecordIsForeign {
		return fmt.Sprintf("the record on namespace %s is never overwritten, since %s; use another namespace. "+
			"If that Berth is gone, remove the annotation %s", p.Name, p.Namespace.RecordError, v1alpha1.AnnotationRecord)
	}
	if p.Namespace != nil && p.Namespace.RecordIsNewer {
		return fmt.Sprintf("the record on namespace %s is never overwritten, since %s; upgrade Berth", p.Name, p.Namespace.RecordError)
	}
	return ""
}

// protectionReason says how the namespace is protected, or is empty.
func (p *planner) protectionReason() string {
	switch {
	case p.Policy.Protected.Match(p.Name):
		return "protected, as a system or source namespace or by --protected-namespaces"
	case p.Namespace != nil && p.Namespace.Protected:
		return "protected by " + v1alpha1.SwitchProtected
	}
	return ""
}

// sameArgoInstall reports whether the Argo CD under which a claim was made is still installed.
func (p *planner) sameArgoInstall(claim record.Claim) bool {
	sameCRD := claim.CRD != "" && claim.CRD == p.Argo.CRD
	sameAppNamespace := claim.AppNamespaceUID != "" && claim.AppNamespaceUID == p.Argo.AppNamespaces[claim.Namespace]
	return sameCRD && sameAppNamespace
}

// waitsForArgo reports whether Argo CD still needs the namespace for a deleted Application.
// A cascade or a delete hook may take any time; a sync gets --teardown-timeout.
func (p *planner) waitsForArgo(app *appState) bool {
	if !app.deleting() {
		return false
	}
	if app.Finalizing() {
		return true
	}
	return app.SyncInProgress() && !p.timedOut(app.DeletionTimestamp.Time)
}

// findApp returns the Application with a UID, or nil.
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

// unrecordedClaims returns the claims of live Applications that are not in the record yet.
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

func (app *appState) reference() corev1.ObjectReference {
	return ApplicationReference(app.Application.Application)
}
