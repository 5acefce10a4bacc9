package testcluster

import (
	"archive/zip"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// FirstRelease is the commit of the first release.
const FirstRelease = "cf51762d3a3b98aaa4da897b3e9ab5868183e3e8"

// BuildRelease writes the files of a commit of this checkout into dir, and returns the path of the
// berth that it builds from them.
func BuildRelease(ctx context.Context, commit, dir string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	if err := ExportCommit(ctx, root, commit, dir); err != nil {
		return "", err
	}
	binary := filepath.Join(dir, "berth")
	// Without -trimpath, the dependencies come from the same build cache as this checkout's.
	_, err = output(exec.CommandContext(ctx, "go", "-C", dir, "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, "./cmd/berth"))
	return binary, err
}

// ExportCommit writes the files of a commit into dir. It never fetches.
func ExportCommit(ctx context.Context, repository, commit, dir string) error {
	shallow, err := Git(ctx, repository, "rev-parse", "--is-shallow-repository")
	if err != nil {
		return fmt.Errorf("this test builds commit %s from the history, so run it in a git clone: %w", commit, err)
	}
	if _, err := Git(ctx, repository, "cat-file", "-e", commit+"^{commit}"); err != nil {
		if strings.TrimSpace(shallow) == "true" {
			return fmt.Errorf("this shallow clone lacks the released commit %s; run `git fetch --unshallow`, "+
				"or give actions/checkout fetch-depth: 0", commit)
		}
		return fmt.Errorf("this clone lacks the released commit %[1]s; run `git fetch origin %[1]s`", commit)
	}
	archive, err := Git(ctx, repository, "archive", "--format=zip", commit)
	if err != nil {
		return err
	}
	files, err := zip.NewReader(strings.NewReader(archive), int64(len(archive)))
	if err != nil {
		return err
	}
	return os.CopyFS(dir, files)
}

// Git runs git in a repository and returns its standard output.
func Git(ctx context.Context, repository string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = repository
	// A git hook sets these, and they would send the command to the hook's repository.
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"}, name)
	})
	return output(cmd)
}
