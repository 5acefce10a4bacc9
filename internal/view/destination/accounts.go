package destination

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan/seed"
	"github.com/berth-dev/berth/internal/view/feed"
)

type accountFeed = feed.Feed[*corev1.ServiceAccount, seed.Account]

// AccountMark is the key of this Berth's label and annotation on a ServiceAccount. With a
// key of its own, no other Berth on the cluster takes its entries for obsolete ones.
func (d *Destination) AccountMark() string {
	if d.Installation == "" {
		return v1alpha1.MarkPullSecrets
	}
	return v1alpha1.MarkPullSecrets + "." + d.Installation
}

func (d *Destination) newMarkedAccountFeed() *accountFeed {
	return d.newAccountFeed(d.AccountMark())
}

func (d *Destination) newAccountFeed(labelSelector string) *accountFeed {
	return feed.New(d.Client,
		feed.Source{
			Description: "ServiceAccounts", LabelSelector: labelSelector,
			NewList: func() client.ObjectList { return &corev1.ServiceAccountList{} },
		},
		feed.Handlers[*corev1.ServiceAccount, seed.Account]{
			Trim:  func(account *corev1.ServiceAccount) *seed.Account { return seed.ReadAccount(account, d.AccountMark()) },
			Index: func(account *seed.Account) []string { return []string{account.Namespace} },
			Changed: func(before, after *seed.Account) {
				if before != nil && after != nil && !slices.Equal(before.PullSecrets, after.PullSecrets) {
					d.earlyPods.noteAccountChange(after.Namespace, after.Name)
				}
				d.listener.AccountChanged(feed.Latest(before, after).Namespace, before == nil)
			},
			IgnoreOwnWrites: true,
			StateChanged:    d.listener.StateChanged,
		})
}

func (d *Destination) accountsIn(namespace string) []*seed.Account {
	accounts := d.markedAccounts.ByIndex(namespace)
	d.allAccounts.Each(func(f *accountFeed) { accounts = append(accounts, f.ByIndex(namespace)...) })
	return newestOfEach(accounts, func(account *seed.Account) (string, string) { return account.Name, account.ResourceVersion })
}

// PutAccount shows the result of a write at once.
func (d *Destination) PutAccount(account *corev1.ServiceAccount) {
	d.earlyPods.noteAccountChange(account.Namespace, account.Name)
	d.markedAccounts.Put(account)
	d.allAccounts.Each(func(f *accountFeed) { f.Put(account) })
	d.revisitEarlyPods(account.Namespace)
}
