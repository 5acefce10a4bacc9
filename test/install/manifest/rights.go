package manifest

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
)

// Rights spells rules out, sorted, each as "VERB RESOURCE[.GROUP][ NAME]".
func Rights(rules []rbacv1.PolicyRule) []string {
	var rights []string
	for _, rule := range rules {
		names := rule.ResourceNames
		if len(names) == 0 {
			names = []string{""}
		}
		for _, verb := range rule.Verbs {
			for _, target := range targets(rule) {
				for _, name := range names {
					rights = append(rights, strings.TrimSpace(verb+" "+target+" "+name))
				}
			}
		}
	}
	slices.Sort(rights)
	return slices.Compact(rights)
}

func targets(rule rbacv1.PolicyRule) []string {
	all := slices.Clone(rule.NonResourceURLs)
	for _, group := range rule.APIGroups {
		for _, resource := range rule.Resources {
			all = append(all, strings.TrimSuffix(resource+"."+group, "."))
		}
	}
	return all
}
