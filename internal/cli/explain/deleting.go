package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/forecast"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
)

// Application says what deleting one Application, and no other, would do to the namespace.
type Application struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Project   string `json:"project"`
	Claim     string `json:"claim"`
	// OnDelete is what becomes of the namespace.
	OnDelete string `json:"onDelete"`
	Reason   string `json:"reason"`
	// Shared says that it is Kept only for the other Applications that claim it.
	Shared bool `json:"shared"`
}

func (s reporter) applications(ctx context.Context, f *inspect.Forecast) ([]Application, error) {
	applications := []Application{}
	for _, app := range f.Now.Applications {
		entry := Application{Namespace: app.Namespace, Name: app.Name, Project: app.Project(), Claim: claimState(f, app)}
		deleting := f
		isLive := slices.ContainsFunc(f.After.Applications, func(a plan.Application) bool { return a.UID == app.UID && !a.Gone })
		// The planned writes have no teardown for a live Application, so simulate its deletion.
		if isLive {
			untrimmed, err := s.untrimmedApplication(ctx, app.Application)
			if err != nil {
				return nil, err
			}
			if deleting, err = s.Forecast(ctx, new(f.After.Deleting(untrimmed))); err != nil {
				return nil, err
			}
		}
		entry.OnDelete, entry.Reason = outcomeOf(deleting, app)
		entry.Shared = entry.OnDelete == inspect.OutcomeKept && slices.ContainsFunc(deleting.Actions, func(a forecast.Action) bool { return slices.Contains(a.Outcomes, lifecycle.Shared) })
		if i := slices.IndexFunc(f.Waits, func(wait lifecycle.Wait) bool { return wait.Application == app.Namespace+"/"+app.Name }); i >= 0 {
			entry.Reason = fmt.Sprintf("its teardown still waits for %s; after that, %s", f.Waits[i].For, entry.Reason)
		}
		applications = append(applications, entry)
	}
	slices.SortFunc(applications, func(a, b Application) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return applications, nil
}

func claimState(f *inspect.Forecast, app plan.Application) string {
	hasClaim := func(in *forecast.State) bool { return in.Namespace != nil && in.Namespace.Record.Claim(app.UID) != nil }
	hasWarning := func(reason string) bool {
		return slices.ContainsFunc(f.Warnings, func(event plan.Event) bool { return event.Reason == reason && event.Regarding.UID == app.UID })
	}
	claimsNow, claimsAfter := hasClaim(f.Now), hasClaim(&f.After)
	isEnding := !claimsAfter || app.DeletionTimestamp != nil
	switch {
	case claimsNow && isEnding:
		return inspect.ClaimEnding
	case claimsNow:
		return inspect.StateClaimed
	case claimsAfter:
		return inspect.ClaimPending
	case hasWarning(v1alpha1.ReasonClaimRefused):
		return inspect.ClaimRefused
	case hasWarning(v1alpha1.ReasonClaimWaiting):
		return inspect.ClaimWaiting
	}
	return inspect.ClaimNone
}

// outcomeOf is what becomes of the namespace in a Forecast in which an Application goes.
func outcomeOf(f *inspect.Forecast, app plan.Application) (outcome, reason string) {
	for _, action := range f.Actions {
		for _, event := range action.Events {
			if event.Reason == v1alpha1.ReasonClaimEnded && event.Regarding.UID == app.UID {
				return inspect.OutcomeKept, event.Note
			}
		}
	}
	if f.Now.Namespace.Terminating() {
		return inspect.OutcomeUntouched, "the namespace is Terminating already"
	}
	if f.Now.Namespace == nil || f.Now.Namespace.Record.Claim(app.UID) == nil && !claimsLate(f, app) {
		return inspect.OutcomeUntouched, "it has no claim on the namespace"
	}
	verdict := f.Verdict.Foretold("the Application is gone", f.Now.Now)
	return cmp.Or(outcomeByVerdict[verdict.Outcome], inspect.OutcomeUntouched), verdict.Sentence("the namespace")
}

// claimsLate reports whether an Application gets its claim only in the Forecast, as one does that was deleted before Berth saw it.
func claimsLate(f *inspect.Forecast, app plan.Application) bool {
	return slices.ContainsFunc(f.Actions, func(action forecast.Action) bool { return action.Record.Claim(app.UID) != nil })
}

// untrimmedApplication reads an Application with all of status.resources, which the View trims.
func (s reporter) untrimmedApplication(ctx context.Context, trimmed *argocd.Application) (*argocd.Application, error) {
	var found argocd.ApplicationList
	byName := client.MatchingFields{metav1.ObjectNameField: trimmed.Name}
	if err := s.Client.List(ctx, &found, client.InNamespace(trimmed.Namespace), byName); err != nil {
		return nil, fmt.Errorf("cannot read Application %s/%s: %w", trimmed.Namespace, trimmed.Name, err)
	}
	if len(found.Items) == 0 || found.Items[0].UID != trimmed.UID {
		return trimmed, nil
	}
	return &found.Items[0], nil
}
