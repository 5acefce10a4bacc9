package seed

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Account is a ServiceAccount.
type Account struct {
	Namespace, Name string
	UID             types.UID
	ResourceVersion string
	PullSecrets     []string
	// Added are the entries that Berth put there.
	Added []string
}

// planAccounts keeps Berth's own imagePullSecrets entries in step with the copies.
// The entries of untouched copies stay as they are.
func (p *planner) planAccounts(untouched []Key) {
	accounts := slices.SortedFunc(slices.Values(p.Accounts), func(a, b *Account) int { return cmp.Compare(a.Name, b.Name) })
	for _, account := range accounts {
		wanted, rules := p.withEntriesOfRules(account)
		removeObsoleteEntries(wanted, account.Added, untouched)
		slices.Sort(wanted.Added)
		if slices.Equal(wanted.PullSecrets, account.PullSecrets) && slices.Equal(wanted.Added, account.Added) {
			continue
		}
		p.write(Write{
			Verb: SetPullSecrets, Account: wanted, Rules: rules, Reason: "its imagePullSecrets differ from what the rules ask",
			Object: corev1.ObjectReference{APIVersion: "v1", Kind: "ServiceAccount", Namespace: p.Namespace.Name, Name: account.Name},
		})
	}
}

// withEntriesOfRules is the account with an entry for each rule that asks for one.
// It also returns the rules whose entry is new.
func (p *planner) withEntriesOfRules(account *Account) (wanted *Account, rules []string) {
	wanted = new(*account)
	wanted.PullSecrets, wanted.Added = slices.Clone(account.PullSecrets), nil
	for _, t := range p.served {
		if !t.MayAttach || !t.Rule.ServiceAccounts.Match(account.Name) {
			continue
		}
		name := t.Rule.Name
		listed := slices.Contains(wanted.PullSecrets, name)
		if !listed {
			wanted.PullSecrets = append(wanted.PullSecrets, name)
			rules = append(rules, t.Rule.ID)
		}
		// An entry that someone else put there stays theirs.
		if !listed || slices.Contains(account.Added, name) {
			wanted.Added = append(wanted.Added, name)
		}
	}
	return wanted, rules
}

// removeObsoleteEntries removes the entries that Berth added earlier and no copy accounts for.
func removeObsoleteEntries(wanted *Account, addedEarlier []string, untouched []Key) {
	for _, name := range addedEarlier {
		switch {
		case slices.Contains(wanted.Added, name):
		case slices.Contains(untouched, SecretKey(name)):
			wanted.Added = append(wanted.Added, name)
		default:
			wanted.PullSecrets = slices.DeleteFunc(wanted.PullSecrets, func(entry string) bool { return entry == name })
		}
	}
}
