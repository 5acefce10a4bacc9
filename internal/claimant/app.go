package claimant

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

// App is an Application, evaluated against the namespace that is being planned.
type App struct {
	*plan.Application
	// StoredClaim is its claim in the stored record, or nil.
	StoredClaim *record.Claim
	// Claim is what the record should say about it now.
	Claim record.Claim
	// TargetsNamespace says that its destination has this namespace's name, here or on a cluster that Berth does not serve.
	TargetsNamespace bool
	Locality         argocd.Locality
	// Managed says that it has opted in, itself or through its ApplicationSet.
	Managed bool
	// Permitted says that its project is known to permit the destination.
	Permitted bool
	// Eligible says that it passes every check for a new claim.
	Eligible bool
	// Refusal says why it may not claim the namespace, or is empty.
	Refusal string
	// RefusalUncertain says that it may be refused only because an AppProject or a cluster Secret is missing.
	RefusalUncertain bool
	// SuspendedFor is that refusal while its claim waits for the object to come back, and else empty.
	SuspendedFor string
	// EndReason says why its stored claim is no longer valid, or is empty.
	EndReason string
	// These say that its project permits those kinds. No teardown depends on them, so the record does not hold them.
	MayNamespace, MayConfigMaps, MayPods bool
	// NamespaceByFlag says that only --manage-namespaces-for permits the Namespace kind.
	NamespaceByFlag bool
	// Denial is what the account that Argo CD impersonates for it may not do.
	Denial  plan.Denial
	account argocd.Impersonation
	// InvalidSettings describe what cannot be read on it, on its set or in its AppProject.
	InvalidSettings []string
}

// readApp fills in all that needs no AppProject.
func (e *Evaluation) readApp(input *plan.Application) *App {
	app := &App{
		Application:      input,
		StoredClaim:      e.Stored.Claim(input.UID),
		TargetsNamespace: input.Spec.Destination.Namespace == e.Name && !input.OnOtherCluster,
	}
	own := readAppSettings(&app.ObjectMeta)
	set, setWarnings := inheritFromAppSet(input, app.StoredClaim)
	app.Managed = isManaged(own, set, app.StoredClaim)
	app.Claim = e.desiredClaim(app, own, set)
	app.InvalidSettings = slices.Concat(own.warnings, setWarnings)
	return app
}

// evaluateApp works out an Application's claim, and whether it may start or keep that claim.
func (e *Evaluation) evaluateApp(input *plan.Application) *App {
	app := e.readApp(input)
	app.Locality, _ = e.Argo.Config.Locate(app.Spec.Destination)
	if app.TargetsNamespace && app.Managed {
		app.Refusal = e.checkProject(app)
	}
	app.EndReason = e.endReasonOf(app, app.Refusal)
	e.updateSuspension(app)
	if app.Permitted {
		app.Eligible, app.Refusal = e.checkEligibility(app)
	}
	return app
}

// ClaimDuringOutage is what a deleted or moved Application asks for while its cluster is out of reach, and whether it
// still opts in. With isSetLost, nothing is known of its set any more, which is taken to have opted in.
func (e *Evaluation) ClaimDuringOutage(app *App, isSetLost bool) (claim record.Claim, managed bool) {
	own := readAppSettings(&app.ObjectMeta)
	set, _ := inheritFromAppSet(app.Application, app.StoredClaim)
	if isSetLost {
		set = &record.AppSet{Managed: true}
	}
	claim = e.desiredClaim(app, own, set)
	return claim, isManaged(own, set, &claim)
}

// checkEligibility makes the checks that follow those of the project, and reserves a slot in
// the record for a new claim. The refusal is empty where the user has nothing to correct.
func (e *Evaluation) checkEligibility(app *App) (eligible bool, refusal string) {
	isNew := app.StoredClaim == nil
	refusal = e.namespaceRefusal()
	if refusal == "" && isNew {
		refusal = e.Argo.Config.IgnoreReason(app.Application.Application)
	}
	if refusal != "" || app.Gone || !e.SameArgoInstall(app.Claim) {
		return false, refusal
	}
	if !isNew || e.TeardownDone(app) {
		return true, ""
	}
	if e.freeClaimSlots <= 0 {
		return false, fmt.Sprintf("namespace %s has %d claims, the most that its record holds; use another namespace", e.Name, record.MaxClaims)
	}
	e.freeClaimSlots--
	return true, ""
}

// desiredClaim returns the stored claim, or a new one, updated from the Application's current state.
func (e *Evaluation) desiredClaim(app *App, own appSettings, set *record.AppSet) record.Claim {
	claim := record.Claim{
		Namespace: app.Namespace, Name: app.Name, UID: app.UID,
		AppNamespaceUID: e.Argo.AppNamespaces[app.Namespace], CRD: e.Argo.CRD,
	}
	if app.StoredClaim != nil {
		claim = *app.StoredClaim
		claim.CreatedWith = e.Namespace.StillOn(claim.CreatedWith)
	}
	claim.Settings = effectiveSettings(own.teardown, set)
	claim.InvalidKey = own.invalidKey
	// An older claim gets no project while it lives, since that alone is not worth a write.
	if app.StoredClaim == nil || claim.Project != "" || !app.Live() {
		claim.Project = string(argocd.FingerprintOf([]byte(app.Project())))
	}
	claim.AppSet = set
	claim.SyncDeleteFalse = app.HasSyncDeleteFalse()

	// The stored history stands until this process has seen the resources finalizer itself.
	observed := app.Cascade.After(app.Application.Application)
	stillOff := claim.CascadeOff && !observed.Seen
	claim.Cascade = claim.Cascade || observed.Seen
	claim.CascadeOff = claim.Cascade && (observed.Off || stillOff)

	outOfTries := claim.FinalizerGivenUp || app.FinalizerTries.Adds >= plan.MaxFinalizerTries
	claim.FinalizerGivenUp = outOfTries && !app.HasFinalizer()
	return claim
}

// checkProject stores in the claim what the AppProject permits, or returns why it permits nothing.
func (e *Evaluation) checkProject(app *App) (refusal string) {
	permission := e.Argo.Config.Permit(app.Application.Application)
	if permission.BadPattern != "" {
		app.InvalidSettings = append(app.InvalidSettings, permission.BadPattern)
	}
	switch {
	case e.Name == "" && app.Locality == argocd.Local:
		return "spec.destination.namespace is empty; name a namespace"
	case permission.Refusal != "":
		lostClusterSecret := app.Claim.Registered && !permission.Registered && app.Locality == argocd.Local
		app.RefusalUncertain = permission.Uncertain || lostClusterSecret
		return permission.Refusal
	case !e.Policy.Projects.Match(app.Project()):
		return fmt.Sprintf("AppProject %q is not among Berth's --projects; add it there, or use another project", app.Project())
	}
	app.Permitted = true
	app.MayNamespace, app.MayConfigMaps, app.MayPods = permission.Namespace, permission.ConfigMaps, permission.Pods
	app.account, app.Denial = permission.Impersonation, e.denialFor(permission.Impersonation)
	app.NamespaceByFlag = permission.NamespaceByFlag
	app.Claim.Registered = permission.Registered
	app.Claim.MayDelete = permission.Namespace && !app.Denial.DeleteNamespace
	app.Claim.AccountDenied = permission.Namespace && app.Denial.DeleteNamespace
	app.Claim.MaySeed = permission.Secrets
	app.Claim.MayAttach = permission.ServiceAccounts
	return ""
}

// endReasonOf says why a stored claim is no longer valid, or is empty. refusal is the result of checkProject.
func (e *Evaluation) endReasonOf(app *App, refusal string) string {
	switch {
	case app.StoredClaim == nil:
		return ""
	case !app.TargetsNamespace:
		return "its destination has changed"
	case !app.Managed:
		return "it is no longer labelled " + v1alpha1.LabelManaged
	case app.Locality == argocd.Remote:
		return refusal
	case !e.Argo.Config.GlobalProjectsValid():
		return ""
	case !app.Live() && app.RefusalUncertain && !e.suspendedBeforeDeletion(app):
		// An AppProject or a cluster Secret is often deleted together with its Application.
		// The teardown then uses the permissions in the record.
		return ""
	}
	return refusal
}

// namespaceRefusal says why no Application may claim the namespace, or is empty.
func (e *Evaluation) namespaceRefusal() string {
	if !plan.IsNamespaceName(e.Name) {
		return parse.Quote(e.Name) + " is not a namespace's name; use at most 63 lower-case letters, digits and dashes"
	}
	if protection := e.ProtectionReason(); protection != "" {
		return fmt.Sprintf("namespace %s is %s; use another namespace", e.Name, protection)
	}
	if e.Namespace != nil && e.Namespace.RecordIsForeign {
		return fmt.Sprintf("the record on namespace %s is never overwritten, since %s; use another namespace. "+
			"If that Berth is gone, remove the annotation %s", e.Name, e.Namespace.RecordError, v1alpha1.AnnotationRecord)
	}
	if e.Namespace != nil && e.Namespace.RecordIsNewer {
		return fmt.Sprintf("the record on namespace %s is never overwritten, since %s; upgrade Berth", e.Name, e.Namespace.RecordError)
	}
	return ""
}

// Live reports whether it exists and is not being deleted.
func (app *App) Live() bool { return !app.Gone && app.DeletionTimestamp == nil }

// Deleting reports whether it still exists and is being deleted.
func (app *App) Deleting() bool { return !app.Gone && app.DeletionTimestamp != nil }

// HasFinalizer reports whether it has one of Berth's.
func (app *App) HasFinalizer() bool { return slices.ContainsFunc(app.Finalizers, plan.IsFinalizer) }

// Reference points an Event at it.
func (app *App) Reference() corev1.ObjectReference {
	return plan.ApplicationReference(app.Application.Application)
}
