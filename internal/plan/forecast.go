package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan/seed"
	"github.com/berth-dev/berth/internal/record"
)

// Forecast returns every step that Decide would take from an Input until it has nothing
// left to do, if each write succeeded and nothing else changed. It also returns the
// Input as it would then be. listContents is called only for a step that depends on them.
// If it is nil, the steps stop at the first such one.
func Forecast(in Input, listContents func(ContentsQuery) Contents) (Plan, Input) {
	// No namespace needs this many steps. The limit only keeps a bug from looping for ever.
	const maxSteps = 32
	var actions []Action
	var step Plan
	var verdict Verdict
	in.HasTurn, in.isForecast = true, true
	for range maxSteps {
		step = decideWithContents(in, listContents)
		in.Memory = step.Memory
		if step.Verdict.Outcome != "" {
			verdict = step.Verdict
		}
		if len(step.Actions) == 0 {
			break
		}
		for _, action := range step.Actions {
			in = in.After(action)
		}
		actions = append(actions, step.Actions...)
	}
	step.Actions, step.Verdict = actions, verdict
	return step, in
}

// decideWithContents calls Decide, and calls it again with the contents if it is waiting for those.
func decideWithContents(in Input, listContents func(ContentsQuery) Contents) Plan {
	step := Decide(&in)
	if listContents == nil {
		return step
	}
	if step.Inspect != nil {
		in.Inspected = new(listContents(*step.Inspect))
		step = Decide(&in)
	}
	if step.ConfirmationKey != "" && len(step.Actions) == 0 {
		contents := (&planner{Input: &in}).afterCascade(listContents(step.Query), in.cascading)
		in.Confirmation = &Confirmation{Key: step.ConfirmationKey, Contents: contents}
		step = Decide(&in)
	}
	return step
}

// After returns the Input as it would be once an action has succeeded and taken its full effect.
func (in Input) After(action Action) Input {
	switch action.Verb {
	case AddFinalizer, RemoveFinalizer:
		in.setFinalizers(action)
	case RequestRefresh:
		in.updateApplication(action.Application.UID, func(app *Application) { app.LastClaim.RefreshRequested = true })
	case TerminateSync:
		in.updateApplication(action.Application.UID, func(app *Application) {
			app.Application = new(*app.Application)
			app.Status.OperationState.Phase = argocd.SyncTerminating
		})
	case StoreLastTerms:
		terms := map[types.UID]record.LastTerms{}
		maps.Copy(terms, in.LastTerms)
		terms[action.Application.UID] = *action.LastTerms
		in.LastTerms = terms
	case CreateNamespace:
		in.createNamespace(action)
	case RemoveMetadata:
		in.removeMetadata(action)
	case WriteRecord, RestoreRecord:
		in.setRecord(action)
	case WriteStatus:
		in.Namespace = new(*in.Namespace)
		in.Namespace.Status = action.Status
	case DeleteNamespace:
		in.Namespace, in.Objects, in.Accounts, in.Quota = nil, nil, nil, nil
	case CreateCopy, UpdateCopy, ReplaceCopy, RetainCopy, DisownCopy, DeleteCopy:
		in.setCopy(action)
	case ReplacePod:
		in.EarlyPods = slices.DeleteFunc(slices.Clone(in.EarlyPods), func(pod *Pod) bool { return pod == action.Pod })
	case CreateQuota:
		in.Quota = new(*action.Quota)
		in.Quota.Enforced = true
	case DeleteQuota:
		in.Quota = nil
	case DeletePod:
		in.Running = new(*in.Running)
		in.Running.Pods = slices.DeleteFunc(slices.Clone(in.Running.Pods), func(pod ServingPod) bool { return pod.UID == action.Object.UID })
	case WakeWorkload:
		in.Stalled = &Stalled{}
	case SetPullSecrets:
		others := slices.DeleteFunc(slices.Clone(in.Accounts), func(a *seed.Account) bool { return a.Name == action.Account.Name })
		in.Accounts = slices.Concat(others, []*seed.Account{action.Account})
	}
	return in
}

// updateApplication changes one Application in a copy of the list, which the original Input still uses.
func (in *Input) updateApplication(uid types.UID, change func(*Application)) {
	in.Applications = slices.Clone(in.Applications)
	for i := range in.Applications {
		if in.Applications[i].UID == uid {
			change(&in.Applications[i])
		}
	}
}

func (in *Input) removeMetadata(action Action) {
	ns := *in.Namespace
	ns.Labels = maps.Clone(ns.Labels)
	maps.DeleteFunc(ns.Labels, func(key, _ string) bool { return slices.Contains(action.Keys.Labels, key) })
	isRemoved := func(key string) bool { return slices.Contains(action.Keys.Annotations, key) }
	ns.AnnotationKeys = slices.DeleteFunc(slices.Clone(ns.AnnotationKeys), isRemoved)
	in.Namespace = &ns
}

func (in *Input) setRecord(action Action) {
	ns := *in.Namespace
	ns.Record, ns.RecordError, ns.RecordLost, ns.Status = action.Record, "", false, action.Status
	ns.RecordIsIncomplete, ns.RecordIsUnsealed, ns.Labels = false, false, map[string]string{}
	maps.Copy(ns.Labels, in.Namespace.Labels)
	if action.Record.Active() {
		ns.Labels[v1alpha1.LabelClaimed] = "true"
	} else {
		delete(ns.Labels, v1alpha1.LabelClaimed)
	}
	in.Namespace = &ns
}

func (in *Input) createNamespace(action Action) {
	object := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: in.Name, UID: "not-yet-created", CreationTimestamp: metav1.NewTime(in.Now.Truncate(time.Second)),
		Labels: maps.Clone(action.Metadata.Labels), Annotations: action.Metadata.Annotations,
	}}
	in.Namespace = ReadNamespace(object, in.Installation())
	in.Namespace.Labels[corev1.LabelMetadataName] = in.Name
	in.Namespace.Labels[v1alpha1.LabelClaimed] = "true"
	in.Namespace.Record, in.Namespace.Status = action.Record, action.Status
	in.Namespace.AnnotationKeys = slices.Collect(maps.Keys(object.Annotations))
	// Kubernetes gives every namespace this ServiceAccount.
	in.Accounts = []*seed.Account{{Namespace: in.Name, Name: "default"}}
}

func (in *Input) setFinalizers(action Action) {
	in.updateApplication(action.Application.UID, func(app *Application) {
		app.Application = new(*app.Application)
		app.Finalizers = action.Finalizers
		// The finalizer is this process's own, and no sign of a lost record.
		app.FinalizerFromBerth = false
		app.Gone = app.DeletionTimestamp != nil && len(app.Finalizers) == 0
		if app.Gone && in.AppStoredHere == app.Namespace+"/"+app.Name {
			in.AppStoredHere = ""
		}
	})
}

func (in *Input) setCopy(action Action) {
	in.Objects = slices.DeleteFunc(slices.Clone(in.Objects), func(o *seed.Object) bool { return o.Key() == action.Copy.Key() })
	secret := *action.Copy
	if action.Verb == RetainCopy {
		secret.Annotations = maps.Clone(secret.Annotations)
		secret.Annotations[v1alpha1.AnnotationDeletionPolicy] = string(v1alpha1.DeletionRetain)
	}
	if action.Verb == DisownCopy {
		secret.ObjectMeta = seed.Disowned(&secret.ObjectMeta)
	}
	if action.Verb != DeleteCopy {
		in.Objects = append(in.Objects, &secret)
	}
}

// Deleting returns the Input as it would be once one Application has been deleted and
// Argo CD has finished with it. full is that Application with all of its status.resources.
func (in Input) Deleting(full *argocd.Application) Input {
	// What a wake would find has no bearing on the outcome.
	in.Stalled = &Stalled{}
	in.updateApplication(full.UID, func(app *Application) {
		app.Cascade = app.Cascade.After(app.Application)
		app.Application = new(*app.Application)
		app.deletionIsSimulated = app.DeletionTimestamp == nil
		app.DeletionTimestamp = cmp.Or(app.DeletionTimestamp, &metav1.Time{Time: in.Now})
		app.Finalizers = slices.DeleteFunc(slices.Clone(app.Finalizers), func(f string) bool { return !IsFinalizer(f) })
		app.Operation = nil
		app.Status = argocd.ApplicationStatus{Resources: full.Status.Resources}
		app.Status.OperationState.FinishedAt = full.Status.OperationState.FinishedAt
		app.Gone = len(app.Finalizers) == 0
	})
	if argocd.Cascades(full.Finalizers) {
		in.cascading = append(slices.Clip(in.cascading), full)
	}
	return in
}
