package stack

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
)

// Repository is a local git repository that Argo CD deploys from.
type Repository struct {
	dir string
	mu  sync.Mutex
}

func newRepository(ctx context.Context, dir string) (*Repository, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	r := &Repository{dir: dir}
	_, err := r.git(ctx, "init", "--initial-branch=main")
	return r, err
}

// Commit replaces the repository's manifests. The source that it returns names
// the commit, so it is unaffected by later ones and by Argo CD's polling interval.
func (r *Repository) Commit(ctx context.Context, manifests ...string) (*argov1.ApplicationSource, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := os.WriteFile(filepath.Join(r.dir, "manifests.yaml"), []byte(strings.Join(manifests, "\n---\n")), 0o600); err != nil {
		return nil, err
	}
	return r.commit(ctx, ".")
}

// CommitChart adds a Helm chart in a new folder of that name. Argo CD needs helm on its PATH to render it.
func (r *Repository) CommitChart(ctx context.Context, name string, chart fs.FS) (*argov1.ApplicationSource, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := os.CopyFS(filepath.Join(r.dir, name), chart); err != nil {
		return nil, err
	}
	return r.commit(ctx, name)
}

// commit returns the source for one folder of the new commit.
func (r *Repository) commit(ctx context.Context, folder string) (*argov1.ApplicationSource, error) {
	if _, err := r.git(ctx, "add", "--all"); err != nil {
		return nil, err
	}
	if _, err := r.git(ctx, "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "--message=Deploy"); err != nil {
		return nil, err
	}
	revision, err := r.git(ctx, "rev-parse", "HEAD")
	return &argov1.ApplicationSource{RepoURL: "file://" + r.dir, Path: folder, TargetRevision: revision}, err
}

func (r *Repository) git(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = r.dir
	// Not the user's environment: under a git hook, GIT_DIR would point at their checkout.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", strings.Join(args, " "), err, output)
	}
	return strings.TrimSpace(string(output)), nil
}
