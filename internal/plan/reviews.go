package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
)

// Reviews are the API server's answers on who may do what. No watch shows them, so they are asked for before each Decide that needs them.
type Reviews struct {
	// Denials has an entry for each ServiceAccount that Argo CD impersonates for the namespace, by NAMESPACE/NAME.
	Denials map[string]Denial
	// Guard is nil unless the Namespace relies on the admission policy.
	Guard *Guard
}

// Denial has what a ServiceAccount may not do with the namespace, or in it. The zero value denies nothing.
type Denial struct {
	CreateNamespace, DeleteNamespace, CreateSecrets, CreateConfigMaps, PatchServiceAccounts, DeletePods bool
	// Unasked says that Berth may not ask, and so takes everything as denied.
	Unasked bool
}

// DenyAll denies everything.
var DenyAll = Denial{CreateNamespace: true, DeleteNamespace: true, CreateSecrets: true, CreateConfigMaps: true, PatchServiceAccounts: true, DeletePods: true}

// Guard says whether the admission policy berth-namespaces keeps a mere right to patch a Namespace from setting what leads to its deletion.
type Guard struct {
	// Absent says why Berth cannot rely on the policy, or is empty if it can.
	Absent string
}

// NeedsGuard reports whether the Namespace has something that counts only under the admission policy.
func (in *Input) NeedsGuard() bool {
	ns := in.Namespace
	return ns.Live() && (!ns.Expires.IsZero() || ns.RecordIsUnsealed || ns.Adopt && !in.Policy.IgnoresArgoCD)
}

// AccountsToReview are those that Argo CD impersonates for the Applications of the namespace.
func (in *Input) AccountsToReview() (accounts []argocd.Impersonation) {
	if !in.Argo.Readable || !in.Argo.Config.MayImpersonate() {
		return nil
	}
	for _, app := range in.Applications {
		account := in.Argo.Config.Permit(app.Application).Impersonation
		isRelevant := app.Spec.Destination.Namespace == in.Name && (hasClaimOf(in.Namespace, app) || mayBeManaged(&app))
		if isRelevant && account.Name != "" && !slices.Contains(accounts, account) {
			accounts = append(accounts, account)
		}
	}
	return accounts
}

func hasClaimOf(ns *Namespace, app Application) bool {
	return ns != nil && ns.Record.Claim(app.UID) != nil
}

func mayBeManaged(app *Application) bool {
	set, _ := inheritFromAppSet(app, nil)
	return isManaged(readAppSettings(&app.ObjectMeta), set, nil)
}

// SetReviews stores the answers. Without the admission policy, it takes from the Namespace what anyone could have put there.
func (in *Input) SetReviews(reviews Reviews) {
	in.Reviews = reviews
	if reviews.Guard == nil || reviews.Guard.Absent == "" || !in.NeedsGuard() {
		return
	}
	ns := new(*in.Namespace)
	ns.Unguarded = reviews.Guard.Absent
	if ns.Adopt {
		ns.Adopt = false
		ns.InvalidKeys = append(slices.Clip(ns.InvalidKeys), fmt.Sprintf("%s does not count, since %s; %s", v1alpha1.SwitchAdopt, ns.Unguarded, in.guardCure()))
	}
	if ns.RecordIsUnsealed {
		ns.Record, ns.RecordLost, ns.RecordIsIncomplete = nil, false, false
		ns.RecordError = "it lacks Berth's seal, so someone else has written or changed it"
	}
	in.Namespace = ns
}

func (in *Input) guardCure() string {
	install := "apply Berth's install again"
	switch {
	case in.Remote != nil:
		install = "apply config/spoke on that cluster"
	case in.Policy.IgnoresArgoCD:
		install += ", with the component expiry"
	}
	return "check that an administrator has set it, and " + install
}

// awaitsReviews reports whether an answer is missing. Nothing can be decided then.
func (in *Input) awaitsReviews() bool {
	return in.NeedsGuard() && in.Reviews.Guard == nil || slices.ContainsFunc(in.AccountsToReview(), func(account argocd.Impersonation) bool {
		_, isAnswered := in.Reviews.Denials[account.String()]
		return !isAnswered
	})
}

// denialFor is what the account that Argo CD deploys an Application with may not do.
func (p *planner) denialFor(account argocd.Impersonation) Denial {
	if denial, isAnswered := p.Reviews.Denials[account.String()]; isAnswered || !account.Enabled {
		return denial
	}
	return DenyAll
}

// reviewAgain has Berth notice a right or a policy that is added later. That is likeliest soon after something was set up.
func (p *planner) reviewAgain() {
	const soonest, latest, forPolicy = 5 * time.Second, 5 * time.Minute, 30 * time.Second
	if p.Namespace != nil && p.Namespace.Unguarded != "" {
		p.revisitAt(p.Now.Add(forPolicy))
	}
	for _, app := range p.apps {
		if app.account.Name != "" && app.denial != (Denial{}) {
			p.revisitAt(p.Now.Add(min(max(p.Now.Sub(app.CreationTimestamp.Time)/2, soonest), latest)))
		}
	}
}

// accountMayNot says that the impersonated account lacks a right, and gives the cure.
func (app *appState) accountMayNot(action string) string {
	const orFlag = ", or add the project to --manage-namespaces-for"
	switch {
	case app.account.Name == "":
		return fmt.Sprintf("Argo CD impersonates, and AppProject %q has no account for the destination; add one to its destinationServiceAccounts", app.Project()) + orFlag
	case app.denial.Unasked:
		return fmt.Sprintf("Argo CD impersonates ServiceAccount %s, and Berth may not ask whether that may %s; "+
			"grant Berth create on subjectaccessreviews", app.account, action) + orFlag
	}
	return fmt.Sprintf("Argo CD impersonates ServiceAccount %s, which may not %s; grant it that", app.account, action) + orFlag
}
