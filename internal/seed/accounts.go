package seed

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
)

// planAccounts keeps Berth's own imagePullSecrets entries in step with the copies.
// The entries of untouched copies stay as they are.
func (p *planner) planAccounts(untouched []Key) {
	accounts := slices.SortedFunc(slices.Values(p.in.Accounts), func(a, b *Account) int { return cmp.Compare(a.Name, b.Name) })
	for _, account := range accounts {
		wanted, rules, withheld := p.withEntriesOfRules(account)
		if len(withheld) > 0 {
			p.warnOfPassedOver(account, withheld)
		}
		removeObsoleteEntries(wanted, account.Added, untouched)
		slices.Sort(wanted.Added)
		if slices.Equal(wanted.PullSecrets, account.PullSecrets) && slices.Equal(wanted.Added, account.Added) {
			continue
		}
		p.write(Action{
			Write: plan.Write{
				Verb: SetPullSecrets, Object: corev1.ObjectReference{APIVersion: "v1", Kind: "ServiceAccount", Namespace: p.Name, Name: account.Name},
				Reason: "its imagePullSecrets differ from what the rules ask",
			},
			Account: wanted, Rules: rules,
		})
	}
}

// withEntriesOfRules is the account with an entry for each rule that asks for one.
// It also returns the rules whose entry is new, and the entries that it has withheld.
func (p *planner) withEntriesOfRules(account *Account) (wanted *Account, rules, withheld []string) {
	wanted = new(*account)
	wanted.PullSecrets, wanted.Added = slices.Clone(account.PullSecrets), nil
	for _, t := range p.served {
		name := t.Rule.Name
		switch {
		case !p.selectsAccount(t, account):
		case slices.Contains(wanted.PullSecrets, name):
			// An entry that someone else put there stays theirs.
			if slices.Contains(account.Added, name) {
				wanted.Added = append(wanted.Added, name)
			}
		case passesOver(t, account):
			withheld = append(withheld, name)
		default:
			wanted.PullSecrets, wanted.Added = append(wanted.PullSecrets, name), append(wanted.Added, name)
			rules = append(rules, t.Rule.ID)
		}
	}
	return wanted, rules, withheld
}

// selectsAccount reports whether a rule asks for its copy to be among an account's pull secrets.
func (p *planner) selectsAccount(t target, account *Account) bool {
	if !t.MayAttach {
		return false
	}
	if !t.Rule.AttachesByDefault() {
		return t.Rule.ServiceAccounts.Match(account.Name)
	}
	// While the record cannot be read, a namespace of Berth's looks like any other. And a frozen copy's workloads still pull.
	keepsEntry := p.claimsInDoubt || p.isFrozen(t.key())
	return p.Namespace.Owned() || keepsEntry && slices.Contains(account.Added, t.Rule.Name)
}

// passesOver reports whether a rule leaves an account's list to its manifest. The list is atomic, so each apply would
// remove Berth's entry. The default always gives way, a glob gives way to Argo CD, and an exact name never does.
func passesOver(t target, account *Account) bool {
	if t.Rule.AttachesByDefault() {
		return account.HasOwnList
	}
	return account.HasOwnList && account.AppliedByArgoCD && !slices.Contains(t.Rule.ServiceAccounts, account.Name)
}

// warnOfPassedOver names the cure before a Pod fails. It is advisory, since the account's own pull secrets may be all that its Pods need.
func (p *planner) warnOfPassedOver(account *Account, secrets []string) {
	note := fmt.Sprintf("ServiceAccount %s in namespace %s does not get %s, because its manifest has imagePullSecrets of its own. "+
		"If its Pods need that, list it there too", account.Name, p.Name, NamePullSecrets(secrets))
	objects := p.ClaimantReferences()
	if len(objects) == 0 {
		objects = append(objects, p.NamespaceReference())
	}
	for _, object := range objects {
		p.Advise(object, v1alpha1.ReasonNotSeeded, note)
	}
}

// NamePullSecrets is how a message speaks of some.
func NamePullSecrets(names []string) string { return "the pull secret " + strings.Join(names, " or ") }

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
