package packaging

import (
	"bytes"
	"crypto/sha256"
	"crypto/x509"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/install/manifest"
	"github.com/berth-dev/berth/test/testcluster"
)

// taggedCopy is a repository of the sources with a tag and a remote, which GoReleaser
// wants and a checkout need not have. The remote is never contacted.
func taggedCopy(t *testing.T, tag string) string {
	t.Helper()
	dir := t.TempDir()
	for _, folder := range []string{"api", "cmd", "config", "controllers", "hack", "internal"} {
		manifest.Must(t, os.CopyFS(filepath.Join(dir, folder), os.DirFS(manifest.Path(t, folder))))
	}
	for _, file := range []string{"go.mod", "go.sum", "Makefile", ".gitignore"} {
		write(t, dir, file, manifest.Read(t, file))
	}
	// Each further platform would take minutes to compile.
	write(t, dir, ".goreleaser.yaml", strings.Replace(manifest.Read(t, ".goreleaser.yaml"), "[linux, darwin]", "[linux]", 1))
	git := program{path: "git", dir: dir, env: []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}}
	git.run(t, "init")
	git.run(t, "remote", "add", "origin", "https://git.example.com/platform/berth.git")
	git.run(t, "add", ".")
	git.run(t, "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--message=Release")
	git.run(t, "tag", tag)
	return dir
}

// withoutLogins is an environment in which no tool finds the user's registries.
func withoutLogins(t *testing.T, c *testcluster.Cluster) []string {
	dir := t.TempDir()
	write(t, dir, "config.json", "{}")
	return []string{"DOCKER_CONFIG=" + dir, "HELM_CONFIG_HOME=" + dir, "KUBECONFIG=" + c.Admin.Kubeconfig}
}

func installedImage(t *testing.T, c *testcluster.Cluster, deployment string) string {
	t.Helper()
	image, err := c.Kubectl(t.Context(), "get", "--namespace", home, "deployment", deployment, "--output=jsonpath={.spec.template.spec.containers[0].image}")
	manifest.Must(t, err)
	return image
}

// make test-pods runs such an image on a kubelet.
func TestMakeDeployPushesBothPlatformsAndInstallsByDigest(t *testing.T) {
	g, registry := NewWithT(t), startRegistry(t)
	c, _ := startCluster(t)
	deploy := program{path: "make", dir: taggedCopy(t, "v1.2.3"), env: withoutLogins(t, c)}
	for cause, args := range map[string][]string{
		"lacks a registry or a tag": {"deploy", "IMG=berth:dev"},
		"has no folder 'wake'":      {"deploy", "IMG=" + registry + "/berth:dev", "COMPONENTS=wake"},
	} {
		g.Expect(deploy.try(t, args...)).Error().To(MatchError(ContainSubstring(cause)))
	}
	deploy.run(t, "deploy", "IMG="+registry+"/berth:dev", "COMPONENTS=Wake_On_Request, high-availability")

	repository, digest, _ := strings.Cut(installedImage(t, c, "berth"), "@")
	g.Expect(repository).To(Equal(registry + "/berth:dev"))
	g.Expect(installedImage(t, c, "berth-waker")).To(HaveSuffix(digest))
	images := pullImages(t, registry, "berth", digest)
	g.Expect(images).To(HaveLen(2))
	for architecture, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		image := images[architecture]
		binary, err := elf.NewFile(bytes.NewReader(image.files["berth"]))
		manifest.Must(t, err)
		g.Expect(binary.Machine).To(Equal(machine))
		g.Expect(binary.ImportedLibraries()).To(BeEmpty())
		g.Expect(x509.NewCertPool().AppendCertsFromPEM(image.files["etc/ssl/certs/ca-certificates.crt"])).To(BeTrue())
		g.Expect(manifest.Read(t, "Dockerfile")).To(And(
			ContainSubstring(" /etc/ssl/certs/ca-certificates.crt\n"),
			HaveSuffix(fmt.Sprintf("USER %s\nENTRYPOINT %q\nCMD %q\n", image.Config.User, image.Config.Entrypoint, image.Config.Cmd)),
		))
	}
}

func TestATagPublishesAllThatAnInstallWithoutACloneNeeds(t *testing.T) {
	g, registry, checkout := NewWithT(t), startRegistry(t), taggedCopy(t, "v1.2.3")
	c, _ := startCluster(t)
	env := withoutLogins(t, c)
	program{path: filepath.Join(checkout, "hack", "release"), env: env}.run(t, registry+"/platform/berth", "--skip=publish", "--parallelism=1")

	// The release's files are those that have a checksum.
	assets := map[string]string{}
	checksums, err := os.ReadFile(filepath.Join(checkout, "dist", "checksums.txt"))
	manifest.Must(t, err)
	for line := range strings.Lines(string(checksums)) {
		sum, name, _ := strings.Cut(strings.TrimSpace(line), "  ")
		assets[name] = filepath.Join(checkout, "dist", name)
		if !strings.Contains(name, "_") {
			assets[name] = filepath.Join(checkout, "bin", "release", name)
		}
		content, err := os.ReadFile(assets[name])
		manifest.Must(t, err)
		g.Expect(fmt.Sprintf("%x", sha256.Sum256(content))).To(Equal(sum), name)
	}
	g.Expect(assets).To(And(HaveLen(8), HaveKey("berth-1.2.3.tgz")))
	g.Expect(os.ReadFile(assets["berth_1.2.3_linux_arm64.tar.gz.sbom.json"])).To(And(ContainSubstring("SPDX"), ContainSubstring("k8s.io/client-go")))
	for name, usage := range map[string]string{"berth": "\n  berth [command]", "kubectl-berth": "\n  kubectl berth [command]"} {
		dir := t.TempDir()
		program{path: "tar", dir: dir}.run(t, "-xzf", assets[name+"_1.2.3_linux_"+runtime.GOARCH+".tar.gz"])
		binary := program{path: filepath.Join(dir, name)}
		g.Expect(binary.run(t, "version")).To(HavePrefix("berth v1.2.3"))
		g.Expect(binary.run(t, "--help")).To(ContainSubstring(usage))
	}

	helm := tool(t, "helm")
	helm.dir, helm.env = t.TempDir(), env
	chart := []string{"oci://" + registry + "/platform/charts/berth", "--version=1.2.3", "--plain-http"}
	g.Expect(helm.run(t, append([]string{"show", "all"}, chart...)...)).To(And(ContainSubstring("appVersion: v1.2.3"), Not(ContainSubstring("No image is published"))))
	helm.run(t, append([]string{"install", "--namespace", home, "--create-namespace", "berth"}, chart...)...)
	image := installedImage(t, c, "berth")
	g.Expect(image).To(HavePrefix(registry + "/platform/berth:v1.2.3@"))
	g.Expect(pullImages(t, registry, "platform/berth", strings.Split(image, "@")[1])).To(HaveLen(2))

	other, _ := startCluster(t)
	g.Expect(other.Kubectl(t.Context(), "apply", "-f", assets["install.yaml"])).Error().NotTo(HaveOccurred())
	g.Expect(installedImage(t, other, "berth")).To(Equal(image))
}
