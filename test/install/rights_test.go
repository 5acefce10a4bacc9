package install

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/berth-dev/berth/test/install/manifest"
)

func TestTheSecurityPageExplainsEachRight(t *testing.T) {
	roles := manifest.Split(t, manifest.Read(t, "config", "rbac", "role.yaml"))
	rules := slices.Concat(
		manifest.Get[rbacv1.ClusterRole](t, roles, "ClusterRole/berth").Rules,
		manifest.Get[rbacv1.Role](t, roles, "Role/berth").Rules)
	for i := range rules {
		rules[i].ResourceNames = nil // The page gives these in prose.
	}
	granted := manifest.Rights(rules)

	_, section, _ := strings.Cut(manifest.Read(t, "docs", "security.md"), "## Berth's rights")
	section, _, _ = strings.Cut(section, "\n## ")
	code := regexp.MustCompile("`([^`]+)`")
	var explained []string
	for _, row := range regexp.MustCompile(`(?m)^\|([^|]+)\|([^|]+)\| \w.*\|$`).FindAllStringSubmatch(section, -1) {
		for _, resource := range code.FindAllStringSubmatch(row[1], -1) {
			for _, verb := range code.FindAllStringSubmatch(row[2], -1) {
				explained = append(explained, verb[1]+" "+resource[1])
			}
		}
	}

	for _, right := range granted {
		if !slices.Contains(explained, right) {
			t.Errorf("docs/security.md gives no reason for %q", right)
		}
	}
	for _, right := range explained {
		if !slices.Contains(granted, right) {
			t.Errorf("docs/security.md lists %q, which the role does not grant", right)
		}
	}
}
