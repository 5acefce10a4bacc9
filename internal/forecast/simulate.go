package forecast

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
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/pullretry"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/seed"
	"github.com/berth-dev/berth/internal/sleep"
)

// These methods change a State as an action would, once it has succeeded and taken its full effect.
// They copy what they change, since the original State shares it.

func (s *State) applyLifecycle(action lifecycle.Action) {
	switch action.Verb {
	case lifecycle.AddFinalizer, lifecycle.RemoveFinalizer:
		s.setFinalizers(action)
	case lifecycle.RequestRefresh:
		s.updateApplication(action.Application.UID, func(app *plan.Application) { app.LastClaim.RefreshRequested = true })
	case lifecycle.TerminateSync:
		s.updateApplication(action.Application.UID, func(app *plan.Application) {
			app.Application = new(*app.Application)
			app.Status.OperationState.Phase = argocd.SyncTerminating
		})
	case lifecycle.StoreLastTerms:
		terms := map[types.UID]record.LastTerms{}
		maps.Copy(terms, s.LastTerms)
		terms[action.Application.UID] = *action.LastTerms
		s.LastTerms = terms
	case lifecycle.CreateNamespace:
		s.createNamespace(action)
	case lifecycle.RemoveMetadata:
		s.removeMetadata(action)
	case lifecycle.WriteStatus:
		s.Namespace = new(*s.Namespace)
		s.Namespace.Status = action.Status
	case lifecycle.DeleteNamespace:
		s.Namespace, s.Objects, s.Accounts, s.Workloads.Quota = nil, nil, nil, nil
	default:
		s.setRecord(action.Record, action.Status)
	}
}

func (s *State) applySeeding(action seed.Action) {
	if action.Account == nil {
		s.setCopy(action)
		return
	}
	others := slices.DeleteFunc(slices.Clone(s.Accounts), func(a *seed.Account) bool { return a.Name == action.Account.Name })
	s.Accounts = slices.Concat(others, []*seed.Account{action.Account})
}

func (s *State) applySleep(action sleep.Action) {
	w := &s.Workloads
	switch action.Verb {
	case sleep.CreateQuota:
		w.Quota = new(*action.Quota)
		w.Quota.Enforced = true
	case sleep.DeleteQuota:
		w.Quota = nil
	case sleep.DeletePod:
		w.Running = new(*w.Running)
		w.Running.Pods = slices.DeleteFunc(slices.Clone(w.Running.Pods), func(pod *sleep.ServingPod) bool { return pod.UID == action.Object.UID })
	case sleep.CreateSlice, sleep.UpdateSlice, sleep.DeleteSlice:
		w.Slices = slices.DeleteFunc(slices.Clone(w.Slices), func(other *sleep.Slice) bool { return other.Name == action.Slice.Name })
		if action.Verb != sleep.DeleteSlice {
			written := *action.Slice
			written.SharesPort, written.Ready = false, w.Waker.Ready[written.Family]
			w.Slices = append(w.Slices, &written)
		}
	case sleep.WakeWorkload:
		w.BackedOff = &sleep.BackedOffWorkloads{}
	default:
		s.setRecord(action.Record, s.Namespace.Status)
	}
}

func (s *State) applyPullRetry(action pullretry.Action) {
	s.Pods = slices.DeleteFunc(slices.Clone(s.Pods), func(pod *pullretry.Pod) bool { return pod == action.Pod })
}

// updateApplication changes one Application in a copy of the list.
func (s *State) updateApplication(uid types.UID, change func(*plan.Application)) {
	s.Applications = slices.Clone(s.Applications)
	for i := range s.Applications {
		if s.Applications[i].UID == uid {
			change(&s.Applications[i])
		}
	}
}

func (s *State) removeMetadata(action lifecycle.Action) {
	ns := *s.Namespace
	ns.Labels = maps.Clone(ns.Labels)
	maps.DeleteFunc(ns.Labels, func(key, _ string) bool { return slices.Contains(action.Keys.Labels, key) })
	isRemoved := func(key string) bool { return slices.Contains(action.Keys.Annotations, key) }
	ns.AnnotationKeys = slices.DeleteFunc(slices.Clone(ns.AnnotationKeys), isRemoved)
	s.Namespace = &ns
}

func (s *State) setRecord(r *record.Record, status string) {
	ns := *s.Namespace
	ns.Record, ns.RecordError, ns.RecordLost, ns.Status = r, "", false, status
	ns.RecordIsIncomplete, ns.RecordIsUnsealed, ns.Labels = false, false, map[string]string{}
	maps.Copy(ns.Labels, s.Namespace.Labels)
	if r.Active() {
		ns.Labels[v1alpha1.LabelClaimed] = "true"
	} else {
		delete(ns.Labels, v1alpha1.LabelClaimed)
	}
	s.Namespace = &ns
}

func (s *State) createNamespace(action lifecycle.Action) {
	object := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: s.Name, UID: "not-yet-created", CreationTimestamp: metav1.NewTime(s.Now.Truncate(time.Second)),
		Labels: maps.Clone(action.Metadata.Labels), Annotations: action.Metadata.Annotations,
	}}
	s.Namespace = plan.ReadNamespace(object, s.Cluster.Installation)
	s.Namespace.Labels[corev1.LabelMetadataName] = s.Name
	s.Namespace.Labels[v1alpha1.LabelClaimed] = "true"
	s.Namespace.Record, s.Namespace.Status = action.Record, action.Status
	s.Namespace.AnnotationKeys = slices.Collect(maps.Keys(object.Annotations))
	// Kubernetes gives every namespace this ServiceAccount.
	s.Accounts = []*seed.Account{{Namespace: s.Name, Name: "default"}}
}

func (s *State) setFinalizers(action lifecycle.Action) {
	s.updateApplication(action.Application.UID, func(app *plan.Application) {
		app.Application = new(*app.Application)
		app.Finalizers = action.Finalizers
		// The finalizer is this process's own, and no sign of a lost record.
		app.FinalizerFromBerth = false
		app.Gone = app.DeletionTimestamp != nil && len(app.Finalizers) == 0
		if app.Gone && s.AppStoredHere == app.Namespace+"/"+app.Name {
			s.AppStoredHere = ""
		}
	})
}

func (s *State) setCopy(action seed.Action) {
	s.Objects = slices.DeleteFunc(slices.Clone(s.Objects), func(o *seed.Object) bool { return o.Key() == action.Copy.Key() })
	secret := *action.Copy
	if action.Verb == seed.RetainCopy {
		secret.Annotations = maps.Clone(secret.Annotations)
		secret.Annotations[v1alpha1.AnnotationDeletionPolicy] = string(v1alpha1.DeletionRetain)
	}
	if action.Verb == seed.DisownCopy {
		secret.ObjectMeta = seed.Disowned(&secret.ObjectMeta)
	}
	if action.Verb != seed.DeleteCopy {
		s.Objects = append(s.Objects, &secret)
	}
}

// Deleting returns the State as it would be once one Application has been deleted and
// Argo CD has finished with it. full is that Application with all of its status.resources.
func (s State) Deleting(full *argocd.Application) State {
	// What a wake would find has no bearing on the outcome.
	s.Workloads.BackedOff = &sleep.BackedOffWorkloads{}
	s.updateApplication(full.UID, func(app *plan.Application) {
		app.Cascade = app.Cascade.After(app.Application)
		app.Application = new(*app.Application)
		app.DeletionIsSimulated = app.DeletionTimestamp == nil
		app.DeletionTimestamp = cmp.Or(app.DeletionTimestamp, &metav1.Time{Time: s.Now})
		app.Finalizers = slices.DeleteFunc(slices.Clone(app.Finalizers), func(f string) bool { return !plan.IsFinalizer(f) })
		app.Operation = nil
		app.Status = argocd.ApplicationStatus{Resources: full.Status.Resources}
		app.Status.OperationState.FinishedAt = full.Status.OperationState.FinishedAt
		app.Gone = len(app.Finalizers) == 0
	})
	if argocd.Cascades(full.Finalizers) {
		s.cascading = append(slices.Clip(s.cascading), full)
	}
	return s
}
