// Package upgrade_test hands a cluster from each released Berth to the one in this checkout.
// The tests play Argo CD's part themselves, and spell out Berth's public names.
package upgrade_test

import (
	"testing"

	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

const firstRelease = testcluster.FirstRelease

// release is one that an administrator may come from.
type release struct {
	name, commit string
	// scenarios are what it stores beyond the state that every release makes.
	scenarios []scenario
	// planned are the writes that this checkout's `berth plan` lists on its cluster. CHANGELOG.md explains each.
	planned []string
}

var releases = []release{
	{
		name: "0.1.0", commit: firstRelease,
		scenarios: []scenario{keptByASet, narrowProject},
		planned: append(
			statusWrites("frozen", "generated", "grace-long", "grace-short", "kept-by-set", "narrow", "plain", "shared"),
			"write status opaque", "write record stray", "write source history berth-sources", "create copy settings",
		),
	},
	{
		name: "0.2.0", commit: "3acda4802258ac5deb9510524d2eae681072ac17",
		scenarios: []scenario{keptByASet, keptByItself, sleepingPreview, generatedPassword, brakedSet, otherCluster, narrowProject},
		planned: append(
			statusWrites("asleep", "braked-0", "braked-1", "braked-2", "grace-long", "grace-short", "shared"),
			"write record stray", "write seals berth-seals",
		),
	},
}

func statusWrites(namespaces ...string) (writes []string) {
	for _, namespace := range namespaces {
		writes = append(writes, "write namespace status "+namespace)
	}
	return writes
}

func TestMain(m *testing.M) { kit.Main(m) }

func TestRelease(t *testing.T) {
	for _, r := range releases {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			old, current := buildRelease(t, r), currentVersion(t)
			for name, test := range map[string]func(t *testing.T, old, current version){
				"FlagsStay":      testFlagsStay,
				"JSONFieldsStay": testJSONFieldsStay,
				"Upgrade":        testUpgrade,
			} {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					test(t, old, current)
				})
			}
		})
	}
}
