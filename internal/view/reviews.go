package view

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilcache "k8s.io/apimachinery/pkg/util/cache"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/claimant"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/plan"
)

// reviewTTL lets the steps of one change share an answer. A step that cannot be undone gets a new one.
const reviewTTL = 3 * time.Second

// reviewKey has neither a namespace nor an account for a cluster's Guard.
type reviewKey struct {
	plan.Key
	account argocd.Impersonation
}

// Review asks the API server what Decide has to know of rights, and puts the answers into an Input.
// Where Berth may not ask, it takes the answer that lets it do least. Unless it has to be fresh, an answer may be a recent one.
func (v *View) Review(ctx context.Context, in *plan.Input, isFresh bool) error {
	unasked := plan.DenyAll
	unasked.Unasked = true
	_, err := v.review(ctx, in, isFresh, unasked, plan.Guard{Absent: "Berth may not read the admission policy " + cluster.NamespacePolicy})
	return err
}

// ReviewForReport is Review for a command, whose user may lack rights that the controller has. It then takes the answer that lets
// the controller do most, and returns a Warning. Before Berth is installed, it counts on the policy that the install brings.
func (v *View) ReviewForReport(ctx context.Context, in *plan.Input) ([]plan.Event, error) {
	isInstalled := v.Hub.Rules.HasCRD(v1alpha1.SecretSyncCRD) && v.Hub.Rules.HasCRD(v1alpha1.NamespaceTemplateCRD)
	if in.Cluster.IsHub() && !isInstalled {
		in.Reviews.Guard = &plan.Guard{}
	}
	refusal, err := v.review(ctx, in, false, plan.Denial{}, plan.Guard{})
	if refusal == "" {
		return nil, err
	}
	return []plan.Event{{
		Regarding: in.NamespaceReference(), Warning: true, Advisory: true, Reason: v1alpha1.ReasonForbidden,
		Note: "The controller may do less than this report says, since this command " + refusal,
	}}, err
}

// review leaves the answers that the Input has. It takes a given answer for a request that is forbidden, and returns that refusal.
func (v *View) review(ctx context.Context, in *plan.Input, isFresh bool, unasked plan.Denial, unread plan.Guard) (refusal string, err error) {
	accounts := claimant.AccountsToReview(in)
	if in.Cluster.Outage != nil || len(accounts) == 0 && !in.NeedsGuard() {
		return "", nil
	}
	connection, err := v.ConnectionOf(in)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, v.policy.RequestTimeout())
	defer cancel()

	reviews := plan.Reviews{Denials: map[string]plan.Denial{}, Guard: in.Reviews.Guard}
	for _, account := range accounts {
		denial, err := remembered(v.reviews, reviewKey{in.Key(), account}, isFresh, func() (plan.Denial, error) { return connection.ReviewAccount(ctx, account, in.Name) })
		if apierrors.IsForbidden(err) {
			denial, refusal = unasked, err.Error()
		} else if err != nil {
			return "", err
		}
		reviews.Denials[account.String()] = denial
	}
	if in.NeedsGuard() && reviews.Guard == nil {
		guard, err := remembered(v.reviews, reviewKey{Key: plan.Key{Cluster: in.Cluster.Name}}, isFresh, func() (plan.Guard, error) { return connection.ReviewGuard(ctx) })
		if apierrors.IsForbidden(err) {
			guard, refusal = unread, err.Error()
		} else if err != nil {
			return "", err
		}
		reviews.Guard = &guard
	}
	in.SetReviews(reviews)
	return refusal, nil
}

// remembered returns a recent answer, unless it has to be fresh.
func remembered[T plan.Denial | plan.Guard](answers *utilcache.Expiring, key reviewKey, isFresh bool, ask func() (T, error)) (T, error) {
	stored, _ := answers.Get(key)
	if answer, isKnown := stored.(T); isKnown && !isFresh {
		return answer, nil
	}
	answer, err := ask()
	if err == nil {
		answers.Set(key, answer, reviewTTL)
	}
	return answer, err
}
