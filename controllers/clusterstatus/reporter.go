// Package clusterstatus reports on the other clusters: Events on their cluster Secrets, the ConfigMap with their health,
// and the Secret with the keys that seal their records.
package clusterstatus

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/events"
	"github.com/berth-dev/berth/internal/fleet"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
)

const (
	// batchDelay lets the changes of several clusters go into one write.
	batchDelay = 100 * time.Millisecond
	maxBackoff = 30 * time.Second
)

// Reporter is a Runnable, which the manager starts only on the leader.
type Reporter struct {
	Fleet  *fleet.Fleet
	Client client.Client
	Events *events.Recorder
}

// Start reports each change until ctx ends.
func (r *Reporter) Start(ctx context.Context) error {
	delay := batchDelay
	for cache.Sleep(ctx, delay) {
		warnings := r.warnings()
		configMap := r.Fleet.PendingState()
		err := r.store(ctx, configMap)
		if apierrors.IsForbidden(err) || err != nil && delay == maxBackoff {
			warnings = append(warnings, plan.Event{
				Regarding: corev1.ObjectReference{APIVersion: "v1", Kind: rule.KindConfigMap, Namespace: configMap.Namespace, Name: configMap.Name},
				Warning:   true, Reason: v1alpha1.ReasonWriteFailed,
				Note: fmt.Sprintf("The clusters are still served, but after a restart Berth may not notice that one was rebuilt. "+
					"Run berth doctor to check its rights. Cause: %v", err),
			})
		}
		sealWarnings, sealErr := r.storeSeals(ctx)
		if apierrors.IsForbidden(sealErr) || delay == maxBackoff {
			warnings = append(warnings, sealWarnings...)
		}
		r.Events.SetWarnings(fleet.StateConfigMapName, warnings, true)
		if err != nil || sealErr != nil {
			delay = min(2*delay, maxBackoff)
			continue
		}
		delay = batchDelay
		select {
		case <-r.Fleet.StateChanged():
		case <-ctx.Done():
		}
	}
	return nil
}

func (r *Reporter) store(ctx context.Context, configMap *corev1.ConfigMap) error {
	if configMap == nil {
		return nil
	}
	before := r.Fleet.Reported(ctx)
	if err := kube.WriteConfigMap(ctx, r.Client, configMap); err != nil {
		return err
	}
	r.Fleet.PutState(configMap)
	for _, now := range r.Fleet.Reported(ctx) {
		wasAnother := func(was fleet.PersistedState) bool {
			return was.ID() == now.ID() && was.ServedUID != "" && now.ServedUID != "" && was.ServedUID != now.ServedUID
		}
		if c := r.Fleet.Get(now.ID().String()); c != nil && c.State != fleet.Gone && slices.ContainsFunc(before, wasAnother) {
			r.Events.Emit(plan.Event{Regarding: c.Secret, Warning: true, Reason: v1alpha1.ReasonClusterReplaced, Note: fmt.Sprintf(
				"Cluster %s has another UID than before, as after a rebuild. Berth owns there only the namespaces that it creates; "+
					"label any other %s=true to hand it over", c.ID(), v1alpha1.SwitchAdopt)})
		}
	}
	return nil
}

// storeSeals returns a Warning along with an error. That does not quote the API server, which can quote the keys.
func (r *Reporter) storeSeals(ctx context.Context) ([]plan.Event, error) {
	secret := r.Fleet.PendingSeals()
	if secret == nil {
		return nil, nil
	}
	err := kube.CreateOrUpdate(ctx, r.Client, secret)
	if err == nil {
		r.Fleet.PutSeals(secret)
		return nil, nil
	}
	return []plan.Event{{
		Regarding: corev1.ObjectReference{APIVersion: "v1", Kind: rule.KindSecret, Namespace: secret.Namespace, Name: secret.Name},
		Warning:   true, Reason: v1alpha1.ReasonWriteFailed,
		Note: "Berth cannot write it, so after a restart it takes the records on a new cluster as it finds them. Run berth doctor to check its rights",
	}}, err
}

func (r *Reporter) warnings() []plan.Event {
	var warnings []plan.Event
	for _, c := range r.Fleet.Sorted() {
		hasSecret := c.Secret.Name != ""
		if hasSecret && !c.Connecting && c.State != fleet.Connected {
			warnings = append(warnings, plan.Event{
				Regarding: c.Secret, Warning: true, Reason: v1alpha1.ReasonClusterUnavailable,
				Note: fmt.Sprintf("Cluster %s is not served: %s", c.ID(), c.Message),
			})
		}
	}
	return warnings
}
