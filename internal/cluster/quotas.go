package cluster

import (
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/plan"
)

// SleepQuotas follows the ResourceQuotas named berth-sleep.
type SleepQuotas = cache.Cache[*corev1.ResourceQuota, plan.Quota]

func newSleepQuotas(c cache.Client, listener Listener) *SleepQuotas {
	return cache.New(c,
		cache.Source{
			Description: "ResourceQuotas named " + v1alpha1.SleepQuota, Name: v1alpha1.SleepQuota,
			NewList: func() client.ObjectList { return &corev1.ResourceQuotaList{} },
		},
		cache.Handlers[*corev1.ResourceQuota, plan.Quota]{
			Trim: plan.ReadQuota,
			Changed: func(before, after *plan.Quota) {
				if before != nil && after != nil {
					same := *before
					if same.ResourceVersion = after.ResourceVersion; same == *after {
						return
					}
				}
				listener.SleepQuotaChanged(cache.Latest(before, after).Namespace, after == nil)
			},
			StateChanged: listener.StateChanged,
		})
}
