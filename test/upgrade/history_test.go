package upgrade_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/testcluster"
)

func mustGit(t *testing.T, repository string, args ...string) string {
	t.Helper()
	stdout, err := testcluster.Git(t.Context(), repository, args...)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return strings.TrimSpace(stdout)
}

// commitFile commits a file of that name, and returns the commit.
func commitFile(t *testing.T, repository, name string) string {
	t.Helper()
	NewWithT(t).Expect(os.WriteFile(filepath.Join(repository, name), nil, 0o600)).To(Succeed())
	mustGit(t, repository, "add", name)
	mustGit(t, repository, "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false", "commit", "-m", name)
	return mustGit(t, repository, "rev-parse", "HEAD")
}

// expectAdviceWorks checks that an export fails with a git command, and succeeds after that command.
func expectAdviceWorks(t *testing.T, clone, commit string, advice ...string) {
	t.Helper()
	g, dir := NewWithT(t), t.TempDir()
	g.Expect(testcluster.ExportCommit(t.Context(), clone, commit, dir)).To(MatchError(ContainSubstring("`git %s`", strings.Join(advice, " "))))

	mustGit(t, clone, advice...)
	g.Expect(testcluster.ExportCommit(t.Context(), clone, commit, dir)).To(Succeed())
	g.Expect(filepath.Join(dir, "released")).To(BeARegularFile())
	g.Expect(filepath.Join(dir, "later")).NotTo(BeAnExistingFile())
}

func TestAShallowCloneFailsAndSaysHowToFetchTheHistory(t *testing.T) {
	origin, clone := t.TempDir(), t.TempDir()
	mustGit(t, origin, "init")
	released := commitFile(t, origin, "released")
	commitFile(t, origin, "later")
	mustGit(t, clone, "clone", "--depth=1", "file://"+origin, ".")

	expectAdviceWorks(t, clone, released, "fetch", "--unshallow")
}

func TestAMissingCommitFailsAndSaysHowToFetchIt(t *testing.T) {
	origin, clone := t.TempDir(), t.TempDir()
	mustGit(t, origin, "init")
	commitFile(t, origin, "earlier")
	mustGit(t, clone, "clone", "file://"+origin, ".")
	released := commitFile(t, origin, "released")

	expectAdviceWorks(t, clone, released, "fetch", "origin", released)
}

func TestASourceArchiveFailsAndAsksForAClone(t *testing.T) {
	sources := t.TempDir()
	t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(sources))
	err := testcluster.ExportCommit(t.Context(), sources, firstRelease, t.TempDir())
	NewWithT(t).Expect(err).To(MatchError(ContainSubstring("run it in a git clone")))
}
