package claimant

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan"
)

// AccountsToReview are those that Argo CD impersonates for the Applications of the namespace.
func AccountsToReview(in *plan.Input) (accounts []argocd.Impersonation) {
	if !in.Argo.Readable || !in.Argo.Config.MayImpersonate() {
		return nil
	}
	for _, app := range in.Applications {
		account := in.Argo.Config.Permit(app.Application).Impersonation
		isRelevant := app.Spec.Destination.Namespace == in.Name && (in.Namespace.IsClaimedBy(app.UID) || mayBeManaged(&app))
		if isRelevant && account.Name != "" && !slices.Contains(accounts, account) {
			accounts = append(accounts, account)
		}
	}
	return accounts
}

func mayBeManaged(app *plan.Application) bool {
	set, _ := inheritFromAppSet(app, nil)
	return isManaged(readAppSettings(&app.ObjectMeta), set, nil)
}

// awaitsReviews reports whether an answer is missing. Nothing can be decided then.
func awaitsReviews(in *plan.Input) bool {
	return in.NeedsGuard() && in.Reviews.Guard == nil || slices.ContainsFunc(AccountsToReview(in), func(account argocd.Impersonation) bool {
		_, isAnswered := in.Reviews.Denials[account.String()]
		return !isAnswered
	})
}

// denialFor is what the account that Argo CD deploys an Application with may not do.
func (e *Evaluation) denialFor(account argocd.Impersonation) plan.Denial {
	if denial, isAnswered := e.Reviews.Denials[account.String()]; isAnswered || !account.Enabled {
		return denial
	}
	return plan.DenyAll
}

// reviewAgain has Berth notice a right or a policy that is added later. That is likeliest soon after something was set up.
func (e *Evaluation) reviewAgain() {
	const soonest, latest, forPolicy = 5 * time.Second, 5 * time.Minute, 30 * time.Second
	if e.Namespace != nil && e.Namespace.Unguarded != "" {
		e.RevisitAt(e.Now.Add(forPolicy))
	}
	for _, app := range e.Apps {
		if app.account.Name != "" && app.Denial != (plan.Denial{}) {
			e.RevisitAt(e.Now.Add(min(max(e.Now.Sub(app.CreationTimestamp.Time)/2, soonest), latest)))
		}
	}
}

// AccountMayNot says that the impersonated account lacks a right, and gives the cure.
func (app *App) AccountMayNot(action string) string {
	const orFlag = ", or add the project to --manage-namespaces-for"
	switch {
	case app.account.Name == "":
		return fmt.Sprintf("Argo CD impersonates, and AppProject %q has no account for the destination; add one to its destinationServiceAccounts", app.Project()) + orFlag
	case app.Denial.Unasked:
		return fmt.Sprintf("Argo CD impersonates ServiceAccount %s, and Berth may not ask whether that may %s; "+
			"grant Berth create on subjectaccessreviews", app.account, action) + orFlag
	}
	return fmt.Sprintf("Argo CD impersonates ServiceAccount %s, which may not %s; grant it that", app.account, action) + orFlag
}
