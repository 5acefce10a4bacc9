package rulestatus

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/hub"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
)

const (
	maxHistoryBackoff = 30 * time.Second
	// An error other than a 403 may be transient, so it gets a Warning only once the back-off has passed this.
	warnAfterHistoryBackoff = 2 * time.Second
)

// storeSourceHistory keeps the ConfigMap with the history of the labelled Secrets
// current, until ctx ends. No copy waits for it.
func (r *Reconciler) storeSourceHistory(ctx context.Context) error {
	delay := batchDelay
	for ctx.Err() == nil {
		err := r.writeSourceHistory(ctx)
		if err == nil {
			delay = batchDelay
			r.Events.SetWarnings(hub.SourceHistoryName, nil, true)
			select {
			case <-r.View.Hub.Rules.SourceHistoryChanged():
			case <-ctx.Done():
			}
			continue
		}
		if apierrors.IsForbidden(err) || delay > warnAfterHistoryBackoff {
			r.warnOfUnstoredHistory(err)
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
		}
		delay = min(2*delay, maxHistoryBackoff)
	}
	return nil
}

func (r *Reconciler) writeSourceHistory(ctx context.Context) error {
	configMap := r.View.Hub.Rules.PendingSourceHistory()
	if configMap == nil {
		return nil
	}
	if err := kube.WriteConfigMap(ctx, r.View.Hub.Client, configMap); err != nil {
		return err
	}
	r.View.Hub.Rules.PutSourceHistory(configMap)
	return nil
}

// warnOfUnstoredHistory warns on the ConfigMap, and on each Secret that relies on it.
func (r *Reconciler) warnOfUnstoredHistory(err error) {
	configMap := r.View.Hub.Rules.PendingSourceHistory()
	if configMap == nil {
		return
	}
	objects := []corev1.ObjectReference{
		{APIVersion: "v1", Kind: rule.KindConfigMap, Namespace: configMap.Namespace, Name: configMap.Name, UID: configMap.UID},
	}
	for _, current := range r.View.Rules().Rules {
		if current.NamedTargets {
			objects = append(objects, current.Object)
		}
	}
	note := fmt.Sprintf("Copies are still written, but after a restart Berth may not notice that a Secret has lost its targets. "+
		"Run berth doctor to check its rights. Cause: %v", err)
	var warnings []plan.Event
	for _, object := range objects {
		warnings = append(warnings, newWarning(object, v1alpha1.ReasonWriteFailed, note))
	}
	r.Events.SetWarnings(hub.SourceHistoryName, warnings, true)
}
