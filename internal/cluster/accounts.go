package cluster

import (
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/seed"
)

type accountCache = cache.Cache[*corev1.ServiceAccount, seed.Account]

// AccountMark is the key of this Berth's label and annotation on a ServiceAccount. With a
// key of its own, no other Berth on the cluster takes its entries for obsolete ones.
func (conn *Connection) AccountMark() string {
	if conn.Installation == "" {
		return v1alpha1.MarkPullSecrets
	}
	return v1alpha1.MarkPullSecrets + "." + conn.Installation
}

func (conn *Connection) newMarkedAccountCache() *accountCache {
	return conn.newAccountCache(conn.AccountMark())
}

func (conn *Connection) newAccountCache(labelSelector string) *accountCache {
	return cache.New(conn.Client,
		cache.Source{
			Description: "ServiceAccounts", LabelSelector: labelSelector,
			NewList: func() client.ObjectList { return &corev1.ServiceAccountList{} },
		},
		cache.Handlers[*corev1.ServiceAccount, seed.Account]{
			Trim: func(account *corev1.ServiceAccount) *seed.Account {
				return seed.ReadAccount(account, conn.AccountMark())
			},
			Index: func(account *seed.Account) []string { return []string{account.Namespace} },
			Changed: func(before, after *seed.Account) {
				conn.listener.AccountChanged(cache.Latest(before, after).Namespace, before == nil)
			},
			IgnoreOwnWrites: true,
			StateChanged:    conn.listener.StateChanged,
		})
}

// AccountsIn are the ServiceAccounts of a namespace, as far as they are followed.
func (conn *Connection) AccountsIn(namespace string) []*seed.Account {
	accounts := conn.markedAccounts.ByIndex(namespace)
	conn.allAccounts.Each(func(f *accountCache) { accounts = append(accounts, f.ByIndex(namespace)...) })
	return newestOfEach(accounts, func(account *seed.Account) (string, string) { return account.Name, account.ResourceVersion })
}

// PutAccount shows the result of a write at once.
func (conn *Connection) PutAccount(account *corev1.ServiceAccount) {
	conn.markedAccounts.Put(account)
	conn.allAccounts.Each(func(f *accountCache) { f.Put(account) })
	conn.revisitEarlyPods(account.Namespace)
}
