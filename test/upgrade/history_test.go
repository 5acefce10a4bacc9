package upgrade_test

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// exportCommit writes the files of a commit into dir. It never fetches.
func exportCommit(ctx context.Context, repository, commit, dir string) error {
	shallow, err := git(ctx, repository, "rev-parse", "--is-shallow-repository")
	if err != nil {
		return fmt.Errorf("the upgrade test builds commit %s from the history, so run it in a git clone: %w", commit, err)
	}
	if _, err := git(ctx, repository, "cat-file", "-e", commit+"^{commit}"); err != nil {
		if strings.TrimSpace(shallow) == "true" {
			return fmt.Errorf("this shallow clone lacks the released commit %s; run `git fetch --unshallow`, "+
				"or give actions/checkout fetch-depth: 0", commit)
		}
		return fmt.Errorf("this clone lacks the released commit %[1]s; run `git fetch origin %[1]s`", commit)
	}
	archive, err := git(ctx, repository, "archive", "--format=zip", commit)
	if err != nil {
		return err
	}
	files, err := zip.NewReader(strings.NewReader(archive), int64(len(archive)))
	if err != nil {
		return err
	}
	return os.CopyFS(dir, files)
}

func git(ctx context.Context, repository string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = repository
	// A git hook sets these, and they would send the command to the hook's repository.
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"}, name)
	})
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return string(stdout), nil
}

func mustGit(t *testing.T, repository string, args ...string) string {
	t.Helper()
	stdout, err := git(t.Context(), repository, args...)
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
	g.Expect(exportCommit(t.Context(), clone, commit, dir)).To(MatchError(ContainSubstring("`git %s`", strings.Join(advice, " "))))

	mustGit(t, clone, advice...)
	g.Expect(exportCommit(t.Context(), clone, commit, dir)).To(Succeed())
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
	err := exportCommit(t.Context(), sources, firstRelease, t.TempDir())
	NewWithT(t).Expect(err).To(MatchError(ContainSubstring("run it in a git clone")))
}
