package packaging

import (
	"debug/buildinfo"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/berth-dev/berth/test/install/manifest"
)

// taggedCopy is a repository of the sources with a tag and a remote, which GoReleaser
// wants and a checkout need not have. The remote is never contacted.
func taggedCopy(t *testing.T, tag string) string {
	t.Helper()
	dir := t.TempDir()
	for _, folder := range []string{"api", "cmd", "controllers", "internal"} {
		manifest.Must(t, os.CopyFS(filepath.Join(dir, folder), os.DirFS(manifest.Path(t, folder))))
	}
	for _, file := range []string{"go.mod", "go.sum", ".gitignore", ".goreleaser.yaml"} {
		write(t, dir, file, manifest.Read(t, file))
	}
	git := program{path: "git", dir: dir, env: []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}}
	git.run(t, "init")
	git.run(t, "remote", "add", "origin", "https://git.example.com/platform/berth.git")
	git.run(t, "add", ".")
	git.run(t, "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--message=Release")
	git.run(t, "tag", tag)
	return dir
}

func TestGoReleaserBuildsBothBinaries(t *testing.T) {
	goreleaser := tool(t, "goreleaser")
	goreleaser.dir = taggedCopy(t, "v1.2.3")
	goreleaser.run(t, "check")
	goreleaser.run(t, "build", "--snapshot", "--single-target", "--parallelism=1", "--timeout=45m")

	listing, err := os.ReadFile(filepath.Join(goreleaser.dir, "dist", "artifacts.json"))
	manifest.Must(t, err)
	type artifact struct{ Name, Path string }
	var artifacts []artifact
	manifest.Must(t, json.Unmarshal(listing, &artifacts))
	for name, usage := range map[string]string{"berth": "\n  berth [command]", "kubectl-berth": "\n  kubectl berth [command]"} {
		i := slices.IndexFunc(artifacts, func(a artifact) bool { return a.Name == name })
		if i < 0 {
			t.Fatalf("no %s among %v", name, artifacts)
		}
		binary := program{path: filepath.Join(goreleaser.dir, artifacts[i].Path)}
		if version := binary.run(t, "version"); !strings.HasPrefix(version, "berth v1.2.3-SNAPSHOT") {
			t.Errorf("%s version says %q", name, version)
		}
		if help := binary.run(t, "--help"); !strings.Contains(help, usage) {
			t.Errorf("%s --help lacks %q:\n%s", name, usage, help)
		}
		info, err := buildinfo.ReadFile(binary.path)
		manifest.Must(t, err)
		if !slices.Contains(info.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "0"}) {
			t.Errorf("%s uses cgo, so it would not start in an empty image", name)
		}
	}
}

func TestBothDockerfilesEndInTheSameImage(t *testing.T) {
	lastStage := func(path ...string) []string {
		text := manifest.Read(t, path...)
		return slices.DeleteFunc(strings.Split(text[strings.LastIndex(text, "\nFROM "):], "\n"), func(line string) bool {
			return strings.HasPrefix(line, "#") || strings.HasPrefix(line, "COPY ")
		})
	}
	if release, local := lastStage("hack", "release.Dockerfile"), lastStage("Dockerfile"); !slices.Equal(release, local) {
		t.Errorf("hack/release.Dockerfile has %q, and Dockerfile has %q", release, local)
	}
}

func TestBothImagesHaveCARoots(t *testing.T) {
	// The first file that Go looks for on Linux.
	const bundle = "/etc/ssl/certs/ca-certificates.crt"
	copiesRoots := regexp.MustCompile(`(?m)^COPY --from=(\w+) ` + bundle + " " + bundle + "$")
	for _, file := range []string{"Dockerfile", "hack/release.Dockerfile"} {
		earlierStages, lastStage, _ := strings.Cut(manifest.Read(t, file), "\nFROM scratch\n")
		match := copiesRoots.FindStringSubmatch(lastStage)
		if match == nil || !strings.Contains(earlierStages, " AS "+match[1]+"\n") {
			t.Errorf("%s does not copy %s from one of its stages", file, bundle)
		}
	}
}
