package view

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/feed"
	"github.com/berth-dev/berth/internal/plan"
)

type (
	secretFeed  = feed.Feed[*corev1.Secret, plan.Secret]
	accountFeed = feed.Feed[*corev1.ServiceAccount, plan.Account]
)

// targets follows what Berth writes inside namespaces, and what could be in its way.
type targets struct {
	view   *View
	copies *secretFeed
	// marked are the ServiceAccounts that hold an entry of Berth's.
	marked *accountFeed
	// namesakes has, for each target name, the other Secrets of that name. With
	// them a conflict is known without a write, and clears the moment it is over.
	namesakes *onDemand[string, *secretFeed]
	// accounts has every ServiceAccount, but only while a rule names one.
	accounts *onDemand[struct{}, *accountFeed]
}

func newTargets(v *View) *targets {
	t := &targets{view: v}
	t.copies = t.newSecrets(feed.Source{What: "the copies", Labels: v1alpha1.LabelCopy + "=true"})
	t.marked = t.newAccounts(v1alpha1.MarkPullSecrets)
	t.namesakes = newOnDemand(v, func(name string) *secretFeed {
		// A lagging list costs at most one refused create.
		return t.newSecrets(feed.Source{What: "Secrets named " + name, Labels: v1alpha1.LabelCopy + "!=true", Name: name, Cached: true})
	})
	t.accounts = newOnDemand(v, func(struct{}) *accountFeed { return t.newAccounts("") })
	return t
}

func (t *targets) newSecrets(source feed.Source) *secretFeed {
	source.NewList = newSecretList
	return feed.New(t.view.client, source, feed.Handlers[*corev1.Secret, plan.Secret]{
		Trim:         trimSecret,
		Index:        func(s *plan.Secret) []string { return []string{s.Namespace} },
		Changed:      func(before, after *plan.Secret) { t.view.touch(either(before, after).Namespace, Repair) },
		QuietWrites:  true,
		StateChanged: t.stateChanged,
	})
}

func (t *targets) newAccounts(labels string) *accountFeed {
	return feed.New(t.view.client,
		feed.Source{What: "ServiceAccounts", Labels: labels, NewList: func() client.ObjectList { return &corev1.ServiceAccountList{} }},
		feed.Handlers[*corev1.ServiceAccount, plan.Account]{
			Trim:  trimAccount,
			Index: func(a *plan.Account) []string { return []string{a.Namespace} },
			Changed: func(before, after *plan.Account) {
				// A Pod takes its account's pull secrets once, when it is created.
				priority := Urgent
				if before != nil || t.view.Rules().Loading() {
					priority = Bulk
				}
				t.view.touch(either(before, after).Namespace, priority)
			},
			QuietWrites:  true,
			StateChanged: t.stateChanged,
		})
}

func (t *targets) stateChanged() {
	t.view.rules.wake.raise()
	t.view.progress.raise()
}

func (t *targets) start(ctx context.Context) { t.view.follow(ctx, t.copies, t.marked) }

func (t *targets) state() feed.State { return joint(t.copies.State(), t.marked.State()) }

func (t *targets) secretsIn(namespace string) []*plan.Secret {
	secrets := t.copies.Lookup(namespace)
	t.namesakes.each(func(f *secretFeed) { secrets = append(secrets, f.Lookup(namespace)...) })
	return newest(secrets, func(s *plan.Secret) (string, string) { return s.Name, s.ResourceVersion })
}

func (t *targets) accountsIn(namespace string) []*plan.Account {
	accounts := t.marked.Lookup(namespace)
	t.accounts.each(func(f *accountFeed) { accounts = append(accounts, f.Lookup(namespace)...) })
	return newest(accounts, func(a *plan.Account) (string, string) { return a.Name, a.ResourceVersion })
}

// newest settles the moment in which two feeds hold one object.
func newest[T any](values []*T, identify func(*T) (name, resourceVersion string)) []*T {
	slices.SortFunc(values, func(a, b *T) int {
		nameA, versionA := identify(a)
		nameB, versionB := identify(b)
		return cmp.Or(cmp.Compare(nameA, nameB), cmp.Compare(feed.Version(versionB), feed.Version(versionA)))
	})
	return slices.CompactFunc(values, func(a, b *T) bool {
		nameA, _ := identify(a)
		nameB, _ := identify(b)
		return nameA == nameB
	})
}

// WroteCopy shows the result of a write at once. If admission has taken the label
// off, the watch on the copies would never tell of that Secret again, so it is left
// to the watch on its name.
func (v *View) WroteCopy(secret *corev1.Secret) {
	if secret.Labels[v1alpha1.LabelCopy] == "true" {
		v.targets.copies.Put(secret)
	}
}

// DeletedCopy shows a deletion at once.
func (v *View) DeletedCopy(secret *plan.Secret) {
	v.targets.copies.Forget(secret.Namespace, secret.Name, secret.ResourceVersion)
}

// WroteAccount shows the result of a write at once.
func (v *View) WroteAccount(account *corev1.ServiceAccount) {
	v.targets.marked.Put(account)
	v.targets.accounts.each(func(f *accountFeed) { f.Put(account) })
}
