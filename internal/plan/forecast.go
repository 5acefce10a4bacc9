package plan

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan/seed"
)

// Forecast is every step that Decide would take from an Input until it has
// nothing left to do, if each write succeeded and nothing else changed. It also
// returns the Input as it would then stand. contents is called only when a
// claim ends.
func Forecast(in Input, contents func(ContentsQuery) Contents) (Plan, Input) {
	// A life has fewer steps than this; the bound only guards against a fault.
	const maxSteps = 32
	var actions []Action
	var step Plan
	for range maxSteps {
		if step = Decide(&in); step.ConfirmationKey != "" && len(step.Actions) == 0 {
			found := slices.Clone(contents(step.Query))
			if in.cascaded {
				found = slices.DeleteFunc(found, func(object Object) bool { return !object.isMarked() })
			}
			in.Confirmation = &Confirmation{Key: step.ConfirmationKey, Contents: found}
			step = Decide(&in)
			in.Confirmation = nil
		}
		if len(step.Actions) == 0 {
			break
		}
		for _, action := range step.Actions {
			in = in.After(action)
		}
		actions = append(actions, step.Actions...)
	}
	step.Actions = actions
	return step, in
}

// After is the Input once an action has succeeded and taken its full effect.
func (in Input) After(action Action) Input {
	switch action.Verb {
	case AddFinalizer, RemoveFinalizer:
		in.setFinalizers(action)
	case RequestRefresh:
		in.Applications = slices.Clone(in.Applications)
		for i := range in.Applications {
			if app := &in.Applications[i]; app.UID == action.Application.UID {
				app.LastClaim.RefreshRequested = true
			}
		}
	case CreateNamespace:
		in.createNamespace(action)
		// Kubernetes gives every namespace this one.
		in.Accounts = []*seed.Account{{Namespace: in.Name, Name: "default"}}
	case RemoveMetadata:
		ns := *in.Namespace
		ns.Labels = maps.Clone(ns.Labels)
		maps.DeleteFunc(ns.Labels, func(key, _ string) bool { return slices.Contains(action.Keys.Labels, key) })
		ns.AnnotationKeys = slices.DeleteFunc(slices.Clone(ns.AnnotationKeys), func(key string) bool { return slices.Contains(action.Keys.Annotations, key) })
		in.Namespace = &ns
	case WriteRecord, RestoreRecord:
		ns := *in.Namespace
		ns.Record, ns.RecordError, ns.RecordLost, ns.Labels = action.Record, "", false, map[string]string{}
		maps.Copy(ns.Labels, in.Namespace.Labels)
		ns.Labels[v1alpha1.LabelClaimed] = "true"
		if !action.Record.Active() {
			delete(ns.Labels, v1alpha1.LabelClaimed)
		}
		in.Namespace = &ns
	case DeleteNamespace:
		in.Namespace, in.Objects, in.Accounts = nil, nil, nil
	case CreateCopy, UpdateCopy, ReplaceCopy, RetainCopy, DisownCopy, DeleteCopy:
		in.setCopy(action)
	case SetPullSecrets:
		others := slices.DeleteFunc(slices.Clone(in.Accounts), func(a *seed.Account) bool { return a.Name == action.Account.Name })
		in.Accounts = slices.Concat(others, []*seed.Account{action.Account})
	}
	return in
}

func (in *Input) createNamespace(action Action) {
	object := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: in.Name, UID: "not-yet-created", CreationTimestamp: metav1.NewTime(in.Now.Truncate(time.Second)),
		Labels: maps.Clone(action.Metadata.Labels), Annotations: action.Metadata.Annotations,
	}}
	in.Namespace = ReadNamespace(object)
	in.Namespace.Labels[corev1.LabelMetadataName], in.Namespace.Labels[v1alpha1.LabelClaimed] = in.Name, "true"
	in.Namespace.Record, in.Namespace.AnnotationKeys = action.Record, slices.Collect(maps.Keys(object.Annotations))
}

func (in *Input) setFinalizers(action Action) {
	in.Applications = slices.Clone(in.Applications)
	for i := range in.Applications {
		if app := &in.Applications[i]; app.UID == action.Application.UID {
			app.Application = new(*app.Application)
			app.Finalizers = action.Finalizers
			// The finalizer is this process's own, and no sign of a lost record.
			app.FinalizerFromBerth = false
			app.Gone = app.DeletionTimestamp != nil && len(app.Finalizers) == 0
			if app.Gone && in.AppStoredHere == app.Namespace+"/"+app.Name {
				in.AppStoredHere = ""
			}
		}
	}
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

// Deleting is the Input once one Application has been deleted and Argo CD has
// finished with it. app has the whole of status.resources.
func (in Input) Deleting(app *argocd.Application) Input {
	in.Applications = slices.Clone(in.Applications)
	for i := range in.Applications {
		if a := &in.Applications[i]; a.UID == app.UID {
			a.Cascade = a.Cascade.After(a.Application)
			a.Application = new(*a.Application)
			a.DeletionTimestamp = &metav1.Time{Time: in.Now}
			a.Finalizers = slices.DeleteFunc(slices.Clone(a.Finalizers), func(f string) bool { return !IsFinalizer(f) })
			a.Operation, a.Status = nil, argocd.ApplicationStatus{Resources: app.Status.Resources}
			a.cascadeAssumed = true
			a.Gone = len(a.Finalizers) == 0
			in.cascaded = in.cascaded || a.Gone && argocd.Cascades(app.Finalizers)
		}
	}
	return in
}
