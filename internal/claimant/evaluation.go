// Package claimant evaluates the Applications of one namespace: which have opted in, what their projects permit,
// and whose claim starts or ends. Every job plans from that answer. Like the planners, it is pure.
package claimant

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

// Evaluation is an Input with its Applications evaluated, and the Step that a job's planner is putting together.
type Evaluation struct {
	*plan.Input
	plan.Step
	// Stored is the record on the Namespace, or nil.
	Stored *record.Record
	// Apps are sorted by UID, so that the order of the Input affects no Plan. They are left out unless SeesApplications holds.
	Apps []*App
	// ArgoNamespaceMistaken says that --argocd-namespace is wrong. Every claim then stays as it is.
	ArgoNamespaceMistaken bool

	// freeClaimSlots is how many more claims the record can take.
	freeClaimSlots int
}

// Evaluate starts a Plan. During an outage, and while the Step AwaitsReviews, it evaluates no Application.
func Evaluate(in *plan.Input) *Evaluation {
	e := &Evaluation{Input: in, freeClaimSlots: record.MaxClaims - len(in.Namespace.Claims())}
	if in.Namespace != nil {
		e.Stored = in.Namespace.Record
	}
	e.ArgoNamespaceMistaken = e.argoNamespaceIsMistaken()
	e.AwaitsReviews = in.Cluster.Outage == nil && awaitsReviews(in)
	if e.SeesApplications() {
		for _, app := range e.sortedApplications() {
			e.Apps = append(e.Apps, e.evaluateApp(app))
		}
	}
	e.reviewAgain()
	return e
}

func (e *Evaluation) sortedApplications() []*plan.Application {
	apps := make([]*plan.Application, len(e.Applications))
	for i := range apps {
		apps[i] = &e.Applications[i]
	}
	slices.SortFunc(apps, func(a, b *plan.Application) int { return cmp.Compare(a.UID, b.UID) })
	return apps
}

// UncheckedApps stand in for Apps where no project can be checked. They have only their claims, and Managed.
func (e *Evaluation) UncheckedApps() (apps []*App) {
	for _, app := range e.sortedApplications() {
		apps = append(apps, e.readApp(app))
	}
	return apps
}

// CanPlan reports whether Berth can work on the cluster, and the Input has all of its Reviews.
func (e *Evaluation) CanPlan() bool { return e.Cluster.Outage == nil && !e.AwaitsReviews }

// SeesApplications reports whether Apps is complete, so that an Application missing from it does not exist.
func (e *Evaluation) SeesApplications() bool {
	return e.CanPlan() && e.Argo.Readable && !e.ArgoNamespaceMistaken
}

// SameArgoInstall reports whether the Argo CD under which a claim was made is still installed.
func (e *Evaluation) SameArgoInstall(claim record.Claim) bool {
	sameCRD := claim.CRD != "" && claim.CRD == e.Argo.CRD
	sameAppNamespace := claim.AppNamespaceUID != "" && claim.AppNamespaceUID == e.Argo.AppNamespaces[claim.Namespace]
	return sameCRD && sameAppNamespace
}

// WaitsForArgo reports whether Argo CD still needs the namespace for a deleted Application.
// A cascade or a delete hook may take any time; a sync gets --teardown-timeout.
func (e *Evaluation) WaitsForArgo(app *App) bool {
	if !app.Deleting() {
		return false
	}
	if app.Finalizing() {
		return true
	}
	return app.SyncInProgress() && !e.TimedOut(app.DeletionTimestamp.Time)
}

// FindApp returns the Application with a UID, or nil.
func (e *Evaluation) FindApp(uid types.UID) *App {
	for _, app := range e.Apps {
		if app.UID == uid {
			return app
		}
	}
	return nil
}

// TeardownDone reports whether a deleted Application has had its teardown here.
func (e *Evaluation) TeardownDone(app *App) bool {
	return e.Stored != nil && slices.Contains(e.Stored.Ended, app.UID)
}

// UnrecordedClaims returns the claims of live Applications that are not in the record yet.
func (e *Evaluation) UnrecordedClaims() []record.Claim {
	var claims []record.Claim
	for _, app := range e.Apps {
		if app.Eligible && app.Live() && app.StoredClaim == nil {
			claims = append(claims, app.Claim)
		}
	}
	return claims
}

// Claimants are the Applications behind some claims. One that has vanished is left out.
func (e *Evaluation) Claimants(claims []record.Claim) (apps []*App) {
	for _, claim := range claims {
		if app := e.FindApp(claim.UID); app != nil && !app.Gone {
			apps = append(apps, app)
		}
	}
	return apps
}

// IsAboutToClaim reports whether an Application is due to get a claim in the record. One that was deleted before its
// claim was recorded still gets its teardown, but not on a namespace that was created after the deletion.
func (e *Evaluation) IsAboutToClaim(app *App) bool {
	if !app.Eligible || app.StoredClaim != nil {
		return false
	}
	return app.Live() || e.Namespace != nil && !e.TeardownDone(app) && !e.Namespace.Created.After(app.DeletionTimestamp.Time)
}

// HasEnded reports whether a stored claim is due to be removed from the record.
func (e *Evaluation) HasEnded(claim record.Claim) bool {
	app := e.FindApp(claim.UID)
	if app == nil || !e.SameArgoInstall(claim) {
		return true
	}
	return !e.WaitsForArgo(app) && (app.EndReason != "" || !app.Live())
}

// AwaitsRelease reports whether a deleted Application has had its teardown here, and only has to lose Berth's finalizer.
func (e *Evaluation) AwaitsRelease() bool {
	return slices.ContainsFunc(e.Apps, func(app *App) bool {
		return app.Deleting() && app.HasFinalizer() && e.TeardownDone(app) && !e.WaitsForArgo(app)
	})
}

// IsWarnedHere reports whether this namespace's Plans warn an Application of its own mistakes. Only
// those for its destination do, and only while an Event can be stored beside it.
func (e *Evaluation) IsWarnedHere(app *App) bool {
	return app.TargetsNamespace && app.Live() && e.Argo.AppNamespaces[app.Namespace] != ""
}

// OtherUsers are the Applications that target the namespace or deploy into it, unless they are surely on another cluster.
func (e *Evaluation) OtherUsers() []*argocd.Application {
	if !e.Argo.Readable {
		return nil
	}
	apps := slices.Clone(e.OtherDeployingApps)
	for _, app := range e.Applications {
		if !app.Gone {
			apps = append(apps, app.Application)
		}
	}
	apps = slices.DeleteFunc(apps, func(app *argocd.Application) bool { return !e.Argo.Config.MayDeployHere(app) })
	slices.SortFunc(apps, func(a, b *argocd.Application) int { return cmp.Compare(a.UID, b.UID) })
	return apps
}
