package seeding

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/controllers/job"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/seed"
)

// failedAction is an action that did not succeed. Its Reason is the Failure's.
type failedAction struct {
	seed.Action
	*job.Failure
}

// act takes each action in order, and goes on past one that fails. It stops short
// if the namespace has to be planned again, or has to make way for others.
func (r *reconciler) act(ctx context.Context, pass *job.Pass, in *seed.Input, step seed.Plan) (failed []failedAction, isComplete bool) {
	var crowdedOut *job.Failure
	for i, action := range step.Actions {
		if dependsOnFailedCopy(action, failed) {
			continue
		}
		if crowdedOut != nil {
			failed = append(failed, failedAction{action, crowdedOut})
			continue
		}
		if r.isOutdated(in) {
			return failed, false
		}
		onHang := func() { r.reportHang(in, step.Copies, failed, step.Actions[i:]) }
		failure, hadRoom := r.write(ctx, pass, in, action, onHang)
		switch {
		case !hadRoom:
			return failed, false
		case failure == nil:
			r.recordSuccess(in, action)
		case failure.CrowdedOut:
			crowdedOut = failure
			fallthrough
		default:
			failed = append(failed, failedAction{action, failure})
		}
	}
	return failed, true
}

// isOutdated reports whether the namespace has gone, or a claim has started or ended, since it was planned for. Slow writes leave time for that.
func (r *reconciler) isOutdated(in *seed.Input) bool {
	current := r.View.Namespace(in.Key())
	isSameClaim := func(a, b record.Claim) bool { return a.UID == b.UID }
	// An Input leaves out a record that does not count.
	hasSameClaims := in.Namespace.Record == nil || slices.EqualFunc(current.Claims(), in.Namespace.Claims(), isSameClaim)
	return current.LiveUID() != in.Namespace.UID || !hasSameClaims
}

func (r *reconciler) write(ctx context.Context, pass *job.Pass, in *seed.Input, action seed.Action, onHang func()) (_ *job.Failure, hadRoom bool) {
	release, hadRoom := r.largeWrites.reserve(ctx, action.Content)
	if !hadRoom {
		return nil, false
	}
	defer release()
	send := func(ctx context.Context, connection *cluster.Connection) error {
		if action.Account != nil {
			return setPullSecrets(ctx, connection, action.Account)
		}
		err := writeCopy(ctx, connection, action)
		if err != nil && action.Copy.IsFromTemplate() {
			return explainTemplateError(err)
		}
		return err
	}
	return pass.Write(ctx, job.Request{
		Write: action.Write, Send: pass.OnCluster(send), Goal: goalOf(in, action), IsReportedElsewhere: len(action.Rules) > 0, OnHang: onHang,
	}), true
}

// dependsOnFailedCopy reports whether an action serves only rules whose copy could not be
// written, as the entry on a ServiceAccount or the deletion of the copy's old name does.
func dependsOnFailedCopy(action seed.Action, failed []failedAction) bool {
	isRelated := func(f failedAction) bool {
		return action.Copy == nil || action.Copy.WaitsFor(f.Copy.Kind, f.Reason)
	}
	for _, id := range action.Rules {
		if !slices.ContainsFunc(failed, func(f failedAction) bool { return f.lacksCopy() && f.Copy.Rule() == id && isRelated(f) }) {
			return false
		}
	}
	// The objects of a template do not depend on each other.
	return len(action.Rules) > 0 && action.Content == nil
}

// lacksCopy reports whether the write of a copy failed. An altered or contested copy is there all the same.
func (f failedAction) lacksCopy() bool {
	isInPlace := f.Reason == v1alpha1.ReasonAltered || f.Reason == v1alpha1.ReasonContested && f.Verb != seed.CreateCopy
	return f.Content != nil && !isInPlace
}

func goalOf(in *seed.Input, action seed.Action) job.Goal {
	goal := job.Goal{
		Subject: action.Object.Kind + " " + action.Object.Name, ID: string(action.Verb), Creates: action.Verb == seed.CreateCopy,
		Cure: job.StopThatWriter + ", or give the rule another target name, or exclude the namespace",
	}
	switch {
	case action.Account != nil:
		// A ServiceAccount that is made anew, as a hook is at each sync, has undone nothing.
		goal.ID = string(action.Account.UID) + ":" + strings.Join(action.Account.Added, ",")
		goal.Cure = "If Argo CD deploys this ServiceAccount, add Berth's pull secret to imagePullSecrets in its manifest, " +
			"or give the Application ignoreDifferences for /imagePullSecrets and the sync option RespectIgnoreDifferences=true. " +
			"A sync with Replace=true removes the entry too. " +
			"To leave the account out, name only the others in the rule's " + v1alpha1.AnnotationServiceAccounts + " or imagePullSecretServiceAccounts"
	case action.Content != nil:
		r := in.Rules.Get(action.Copy.Rule())
		goal.ID = fmt.Sprint(r.ID, "@", r.Revision)
	}
	return goal
}
