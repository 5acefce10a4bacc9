package plan

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// tendAccounts keeps Berth's own imagePullSecrets entries in step with the
// copies. The entries of copies that are merely left alone stay as they are.
func (p *pass) tendAccounts(served []Match, left []string) {
	accounts := slices.SortedFunc(slices.Values(p.Accounts), func(a, b *Account) int { return cmp.Compare(a.Name, b.Name) })
	for _, account := range accounts {
		next := *account
		next.PullSecrets, next.Added = slices.Clone(account.PullSecrets), nil
		var rules []string
		for _, m := range served {
			name := m.Rule.Name
			if !m.attach || !m.Rule.ServiceAccounts.Match(account.Name) {
				continue
			}
			listed := slices.Contains(next.PullSecrets, name)
			if !listed {
				next.PullSecrets = append(next.PullSecrets, name)
				rules = append(rules, m.Rule.ID)
			}
			// An entry that someone else put there stays theirs.
			if !listed || slices.Contains(account.Added, name) {
				next.Added = append(next.Added, name)
			}
		}
		for _, name := range account.Added {
			switch {
			case slices.Contains(next.Added, name):
			case slices.Contains(left, name):
				next.Added = append(next.Added, name)
			default:
				next.PullSecrets = slices.DeleteFunc(next.PullSecrets, func(entry string) bool { return entry == name })
			}
		}
		slices.Sort(next.Added)
		if slices.Equal(next.PullSecrets, account.PullSecrets) && slices.Equal(next.Added, account.Added) {
			continue
		}
		p.act(Action{
			Verb: SetPullSecrets, Account: &next, Rules: rules, Reason: "its imagePullSecrets differ from what the rules ask",
			Object: corev1.ObjectReference{APIVersion: "v1", Kind: "ServiceAccount", Namespace: p.Name, Name: account.Name},
		})
	}
}
