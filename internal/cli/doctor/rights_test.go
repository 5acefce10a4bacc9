package doctor

import (
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth-dev/berth/internal/cli/installed"
	"github.com/berth-dev/berth/internal/settings"
)

func TestTheNeedsAreTheShippedRoles(t *testing.T) {
	g := NewWithT(t)
	controller := &installed.Controller{Settings: settings.Default(), LeaderElect: true, SecureMetrics: true}
	controller.Settings.Clusters = []string{"preview"}
	g.Expect(needed(controller)).To(ConsistOf(granted(g, "rbac/role.yaml")))

	// The component replaces only the ClusterRole, and the Lease is in a Role.
	controller.Settings.ArgoCD, controller.LeaderElect, controller.Settings.Clusters = false, false, nil
	g.Expect(needed(controller)).To(ConsistOf(granted(g, "components/selector-mode/selector-role.yaml")))
}

func needed(controller *installed.Controller) []string {
	var rights []string
	for _, p := range requiredPermissions(controller) {
		p.namespace = ""
		for _, verb := range p.verbs {
			rights = append(rights, verb+" "+p.String())
		}
	}
	return rights
}

func granted(g Gomega, file string) []string {
	text, err := os.ReadFile("../../../config/" + file)
	g.Expect(err).NotTo(HaveOccurred())
	var rights []string
	for document := range strings.SplitSeq(string(text), "---\n") {
		var role rbacv1.Role
		g.Expect(yaml.Unmarshal([]byte(document), &role)).To(Succeed())
		for _, rule := range role.Rules {
			rights = slices.Concat(rights, spellOut(rule))
		}
	}
	return rights
}

func spellOut(rule rbacv1.PolicyRule) []string {
	if len(rule.ResourceNames) == 0 {
		rule.ResourceNames = []string{""}
	}
	var rights []string
	for _, group := range rule.APIGroups {
		for _, resource := range rule.Resources {
			for _, name := range rule.ResourceNames {
				for _, verb := range rule.Verbs {
					rights = append(rights, verb+" "+permission{group: group, resource: resource, name: name}.String())
				}
			}
		}
	}
	return rights
}
