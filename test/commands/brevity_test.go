package commands_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
)

func TestStatusPrintsEachWarningOnce(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.Argo2)
	k.Run()
	share(k, "pull")
	k.Namespace("taken")
	k.Secret("taken", "pull", "mine=yes")
	set := k.Set("previews", "")
	k.Patch(set, "metadata: {annotations: {berth.dev/grace-period: soon}}")
	for _, name := range []string{"taken", "second", "third"} {
		k.Preview(name, kit.OwnedBy(set))
	}
	k.Sync("late", "sourceNamespace: default, sourceSecretName: absent, targetNamespaces: [second]")
	report := table(k, 1, "status")
	for _, message := range []string{`"soon"`, "exists and Berth did not make it", "default/absent does not exist"} {
		k.Expect(strings.Count(report, message)).To(Equal(1), "%s in:\n%s", message, report)
	}
}

func TestHelpLeavesOutTheFlagsThatChangeNothingAndTheyAreStillAccepted(t *testing.T) {
	t.Parallel()
	k := running(t)
	for _, command := range []string{"keep", "wake", "release", "leftovers"} {
		k.Expect(berth(k, command, "--help").stdout).To(And(ContainSubstring("--clusters"), Not(MatchRegexp("--brake-period|--compat|--replace-pods"))), command)
	}
	k.Namespace("hidden-flag")
	k.Expect(table(k, 0, "keep", "hidden-flag", "--brake-period=1m")).To(ContainSubstring("will not delete"))
}
