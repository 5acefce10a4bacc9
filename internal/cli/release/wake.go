package release

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/sleep"
	"github.com/berth-dev/berth/internal/sleep/workloads"
)

// admissionLag is how long the API server may take to learn that a quota is gone.
const admissionLag = time.Second

// Sleeper is a namespace that was asleep. Without a Namespace it stands for all on its cluster.
type Sleeper struct {
	// Cluster is absent for the hub.
	Cluster   string `json:"cluster,omitempty"`
	Namespace string `json:"namespace"`
	Error     string `json:"error,omitempty"`
}

// Cluster is one on which to wake the namespaces. Name and Installation are empty for the hub.
type Cluster struct {
	Name, Installation string
	Client             client.Client
	Lister             *kube.ObjectLister
}

// WakeOtherClusters is Wake for each cluster of a Snapshot but the hub.
func (r *Result) WakeOtherClusters(ctx context.Context, snapshot *inspect.Snapshot) {
	for _, cluster := range snapshot.Clusters {
		if connection := snapshot.View.Connection(cluster.Name); connection != nil {
			r.Wake(ctx, Cluster{Name: cluster.Name, Installation: connection.Installation, Client: connection.Client, Lister: connection.Lister})
		} else if snapshot.View.Fleet.Get(cluster.Name).ServedUID != "" {
			r.NotWoken = append(r.NotWoken, Sleeper{Cluster: cluster.Name, Error: cluster.Message})
		}
	}
}

// Wake wakes the namespaces of one cluster, and goes on past one that fails.
func (r *Result) Wake(ctx context.Context, cluster Cluster) {
	var quotas corev1.ResourceQuotaList
	err := cluster.Client.List(ctx, &quotas, client.MatchingLabels{v1alpha1.LabelSleep: "true"}, client.MatchingFields{metav1.ObjectNameField: v1alpha1.SleepQuota})
	if apierrors.IsForbidden(err) {
		r.Warnings = append(r.Warnings, fmt.Sprintf("cannot tell whether a namespace is asleep: %v", err))
	} else if err != nil {
		r.NotWoken = append(r.NotWoken, Sleeper{Cluster: cluster.Name, Error: err.Error()})
	}
	var ours []*sleep.Quota
	others := sets.New[string]()
	for i := range quotas.Items {
		if quota := sleep.ReadQuota(&quotas.Items[i]); quota.Installation == cluster.Installation {
			ours = append(ours, quota)
		} else if cluster.Name != "" && quota.Installation != "" {
			others.Insert(quota.Installation)
		}
	}
	for _, installation := range sets.List(others) {
		r.Warnings = append(r.Warnings, fmt.Sprintf("namespaces on cluster %s stay asleep for the Berth with the installation ID %s; if that is this one, pass --installation-id",
			cluster.Name, parse.Quote(installation)))
	}

	failures := make([]error, len(ours))
	forEachThatWorked := func(step func(*sleep.Quota) error) {
		var group errgroup.Group
		group.SetLimit(workers)
		for i, quota := range ours {
			if failures[i] == nil {
				group.Go(func() error { failures[i] = step(quota); return nil })
			}
		}
		_ = group.Wait() // Each failure is in failures.
	}
	if !r.DryRun && len(ours) > 0 {
		forEachThatWorked(func(quota *sleep.Quota) error { return workloads.DeleteQuota(ctx, cluster.Client, quota) })
		cache.Sleep(ctx, admissionLag)
		forEachThatWorked(func(quota *sleep.Quota) error { return cluster.wakeWorkloads(ctx, quota.Namespace) })
	}
	for i, quota := range ours {
		if sleeper := (Sleeper{Cluster: cluster.Name, Namespace: quota.Namespace}); failures[i] == nil {
			r.Woken = append(r.Woken, sleeper)
		} else {
			sleeper.Error = failures[i].Error()
			r.NotWoken = append(r.NotWoken, sleeper)
		}
	}
	r.deleteSlices(ctx, cluster)
}

// deleteSlices takes the waker out of the path of every Service.
func (r *Result) deleteSlices(ctx context.Context, cluster Cluster) {
	var found discoveryv1.EndpointSliceList
	err := cluster.Client.List(ctx, &found, client.MatchingLabels{discoveryv1.LabelManagedBy: v1alpha1.SliceManager})
	if err != nil && !apierrors.IsForbidden(err) {
		r.Warnings = append(r.Warnings, fmt.Sprintf("cannot tell whether a Service still leads to the waker: %v", err))
	}
	for i := range found.Items {
		s := sleep.ReadSlice(&found.Items[i])
		if s.Installation != cluster.Installation || r.DryRun {
			continue
		}
		if err := workloads.DeleteSlice(ctx, cluster.Client, s); err != nil {
			r.NotWoken = append(r.NotWoken, Sleeper{Cluster: cluster.Name, Namespace: s.Namespace, Error: err.Error()})
		}
	}
}

func (c Cluster) wakeWorkloads(ctx context.Context, namespace string) error {
	var object corev1.Namespace
	if err := c.Client.Get(ctx, client.ObjectKey{Name: namespace}, &object); err != nil {
		return client.IgnoreNotFound(err)
	}
	backedOff, err := workloads.ReadBackedOff(ctx, c.Client, namespace)
	if err != nil {
		return err
	}
	if ns := plan.ReadNamespace(&object, c.Installation); ns.MaySleep() {
		backedOff.Workloads = append(backedOff.Workloads, ns.Record.Sleep.Owners...)
	}
	for _, workload := range backedOff.Workloads {
		err = errors.Join(err, workloads.Wake(ctx, c.Client, c.Lister, namespace, workload))
	}
	return err
}
