package workloads

import (
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/sleep"
)

// Quotas follows the ResourceQuotas named berth-sleep.
type Quotas = cache.Cache[*corev1.ResourceQuota, sleep.Quota]

// NewQuotas calls changed for any change of one, Berth's own included.
func NewQuotas(c cache.Client, changed func(namespace string), stateChanged func()) *Quotas {
	return cache.New(c,
		cache.Source{
			Description: "ResourceQuotas named " + v1alpha1.SleepQuota, Name: v1alpha1.SleepQuota,
			NewList: func() client.ObjectList { return &corev1.ResourceQuotaList{} },
		},
		cache.Handlers[*corev1.ResourceQuota, sleep.Quota]{
			Trim: sleep.ReadQuota,
			Changed: func(before, after *sleep.Quota) {
				if before != nil && after != nil {
					same := *before
					if same.ResourceVersion = after.ResourceVersion; same == *after {
						return
					}
				}
				changed(cache.Latest(before, after).Namespace)
			},
			StateChanged: stateChanged,
		})
}
