// Package upgrade_test hands a cluster from a released Berth to the one in this checkout, and back.
// The tests play Argo CD's part themselves, and spell out Berth's public names.
package upgrade_test

import (
	"testing"

	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

const firstRelease = testcluster.FirstRelease

// releases are the commits that an administrator may come from or go back to.
// After adding one, see whether it belongs in a deletedBy of the rollback's guards.
var releases = []string{firstRelease}

func TestMain(m *testing.M) { kit.Main(m) }

// TestRelease takes one release at a time, so that at most three control planes run at once.
func TestRelease(t *testing.T) {
	for _, commit := range releases {
		t.Run(commit[:7], func(t *testing.T) {
			old, current := buildRelease(t, commit), currentVersion(t)
			for name, test := range map[string]func(t *testing.T, old, current version){
				"FlagsStay": testFlagsStay,
				"HubRecord": testHubRecord,
				"Upgrade":   testUpgrade,
				"Rollback":  testRollback,
			} {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					test(t, old, current)
				})
			}
		})
	}
}
