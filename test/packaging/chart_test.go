package packaging

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/test/install/manifest"
	"github.com/berth-dev/berth/test/testcluster"
)

const withImage = "--set=image.repository=berth,image.tag=test"

func helmFor(t *testing.T, c *testcluster.Cluster) program {
	t.Helper()
	helm, dir := tool(t, "helm"), t.TempDir()
	helm.env = []string{"HELM_CACHE_HOME=" + dir, "HELM_CONFIG_HOME=" + dir, "HELM_DATA_HOME=" + dir, "HELM_NAMESPACE=" + home}
	if c != nil {
		helm.env = append(helm.env, "KUBECONFIG="+c.Admin.Kubeconfig, "KUBECACHEDIR="+filepath.Join(dir, "discovery"))
	}
	helm.dir = manifest.Path(t, "config", "chart")
	return helm
}

func render(t *testing.T, values string, args ...string) (manifest.Set, error) {
	t.Helper()
	args = append([]string{"template", "berth", ".", "--values", write(t, t.TempDir(), "values.yaml", values)}, args...)
	text, err := helmFor(t, nil).try(t, args...)
	return manifest.Split(t, text), err
}

// essence is a document as canonical JSON, without what only Helm needs.
func essence(t *testing.T, set manifest.Set, id string) string {
	t.Helper()
	meta := manifest.Get[metav1.PartialObjectMetadata](t, set, id).ObjectMeta
	delete(meta.Labels, "app.kubernetes.io/instance")
	delete(meta.Labels, "app.kubernetes.io/managed-by")
	delete(meta.Annotations, "helm.sh/resource-policy")
	fields := *manifest.Get[map[string]json.RawMessage](t, set, id)
	var err error
	fields["metadata"], err = json.Marshal(meta)
	manifest.Must(t, err)
	text, err := json.Marshal(fields)
	manifest.Must(t, err)
	return strings.Replace(string(text), `"image":"berth:test"`, `"image":"berth"`, 1)
}

func wantSame(t *testing.T, chart, kustomize manifest.Set) {
	t.Helper()
	delete(kustomize, "Namespace/"+home)
	ids := slices.Sorted(maps.Keys(kustomize))
	if got := slices.Sorted(maps.Keys(chart)); !slices.Equal(got, ids) {
		t.Fatalf("the chart has %v\nkustomize has %v", got, ids)
	}
	for _, id := range ids {
		if got, want := essence(t, chart, id), essence(t, kustomize, id); got != want {
			t.Errorf("%s differs; run make generate, or fix the chart\nchart:     %s\nkustomize: %s", id, got, want)
		}
	}
}

func TestTheChartInstallsWhatKustomizeDoesAndLeavesTheDataBehind(t *testing.T) {
	c, admin := startCluster(t)
	helm := helmFor(t, c)
	kubectl := func(args ...string) string {
		t.Helper()
		text, err := c.Kubectl(t.Context(), args...)
		manifest.Must(t, err)
		return text
	}
	released := func() manifest.Set { return manifest.Split(t, helm.run(t, "get", "manifest", "berth")) }

	helm.run(t, "lint", "--strict", ".", withImage)
	helm.run(t, "install", "berth", ".", "--create-namespace", withImage)
	wantSame(t, released(), manifest.Build(t, c))

	manifest.InstallMonitoring(t, c)
	helm.run(t, "upgrade", "berth", ".", withImage,
		"--set=replicas=2,flags.argocd=false,selectorModeExpiry=true,monitoring.enabled=true,dashboard.enabled=true,wakeOnRequest.enabled=true,cloudLogin.enabled=true")
	wantSame(t, released(), manifest.Build(t, c, manifest.Components(t)...))

	samples := []string{
		"--filename=" + manifest.Path(t, "config", "samples", "pull-secret.yaml"),
		"--filename=" + manifest.Path(t, "config", "samples", "secretsync.yaml"),
		"--filename=" + manifest.Path(t, "config", "samples", "namespacetemplate.yaml"),
	}
	kubectl(append([]string{"apply"}, samples...)...)
	identities := append([]string{"get", "-o=jsonpath={.items[*].metadata['uid','deletionTimestamp']}"}, samples...)
	before := kubectl(identities...)

	helm.run(t, "uninstall", "berth")
	const kinds = "deployments,clusterroles,clusterrolebindings,validatingadmissionpolicies,validatingadmissionpolicybindings,crds"
	const crds = "customresourcedefinition.apiextensions.k8s.io/namespacetemplates.berth.dev\n" +
		"customresourcedefinition.apiextensions.k8s.io/secretsyncs.berth.dev\n"
	if left := kubectl("get", kinds, "-A", "-l", "app.kubernetes.io/name in (berth, berth-waker)", "-o", "name"); left != crds {
		t.Errorf("the uninstall left:\n%swant only the CRDs", left)
	}
	ns, err := admin.CoreV1().Namespaces().Get(t.Context(), home, metav1.GetOptions{})
	if err != nil || ns.DeletionTimestamp != nil {
		t.Errorf("the uninstall took the namespace along: %v", err)
	}

	helm.run(t, "install", "berth", ".", withImage)
	if after := kubectl(identities...); after != before || len(strings.Fields(after)) != len(samples) {
		t.Errorf("the source and the rules were %q, and are %q after a reinstall", before, after)
	}
}

func TestTheChartStandsBesideTheSpokeManifests(t *testing.T) {
	c, _ := startCluster(t)
	helm := helmFor(t, c)
	applySpoke(t, c)
	// Both have the policy berth-namespaces and the role berth-templates, and Helm takes over nothing unasked.
	if _, err := helm.try(t, "install", "berth", ".", withImage); err == nil || !strings.Contains(err.Error(), "cannot be imported") {
		t.Fatalf("an install without --take-ownership gave %v", err)
	}
	helm.run(t, "install", "berth", ".", withImage, "--take-ownership", "--force-conflicts")
	applySpoke(t, c)
	helm.run(t, "upgrade", "berth", ".", withImage)
}

func TestTheChartFollowsTheReleaseNamespace(t *testing.T) {
	set, err := render(t, "{replicas: 2, monitoring: {enabled: true}, dashboard: {enabled: true}, wakeOnRequest: {enabled: true}}", withImage, "--namespace=platform")
	manifest.Must(t, err)
	for id, document := range set {
		if strings.Contains(document, home) {
			t.Errorf("%s still names %s", id, home)
		}
	}
	args := manifest.Get[appsv1.Deployment](t, set, "Deployment/berth").Spec.Template.Spec.Containers[0].Args
	if slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--source-namespaces") }) {
		t.Errorf("the sources are not left to the default, which is Berth's own namespace: %v", args)
	}
}

func TestEveryValueTakesEffect(t *testing.T) {
	set, err := render(t, manifest.Read(t, "test", "packaging", "testdata", "values.yaml"))
	manifest.Must(t, err)
	for id, wanted := range map[string][]string{
		"Deployment/berth": {
			`"image":"registry.example.com/berth:v1@sha256:0000`, `"imagePullPolicy":"Always"`, `"imagePullSecrets":[{"name":"pull"}]`,
			`"replicas":0`, `"limits":{"memory":"1Gi"}`, `"labels":{"app.kubernetes.io/name":"berth","team":"platform"}`,
			`"annotations":{"example.com/note":"a"}`, `"priorityClassName":"high"`, `"pool":"system"`, `"tolerations":[{`, `"podAntiAffinity"`,
			`"--projects=previews,team-*"`, `"--grace-period=1d"`, `"--settle=0"`, `"--workers=64"`, `"--dry-run=true"`, `"--compat=deckhouse"`,
			`"--clusters=staging,team-a/*"`, `"--allow-insecure-clusters=true"`, `"--installation-id=hub-1"`, `"--replace-pods=false"`,
			`"--cluster-commands=argocd-k8s-auth=/cloud-login/argocd-k8s-auth,my-login=/bin/my-login"`, `"image":"registry.example.com/argocd:v3"`,
			`"secretName":"key"`, `"mountPath":"/key"`, `"mountPath":"/cloud-login"`,
			`"name":"POD_NAMESPACE"`, `{"name":"AWS_REGION","value":"eu-west-1"}`, `"secretKeyRef":{"key":"secret","name":"azure"}`,
		},
		"Deployment/berth-waker":    {`"image":"registry.example.com/berth:v1@`, `"replicas":2`, `"--ignore=acme-checker,/status"`, `"--give-up-after=10m"`, `"pool":"system"`},
		"ServiceAccount/berth":      {`"annotations":{"example.com/role":"berth"}`},
		"ServiceMonitor/berth":      {`"release":"prometheus"`},
		"PrometheusRule/berth":      {`"release":"prometheus"`},
		"ConfigMap/berth-dashboard": {`"folder":"platform"`},
	} {
		got := essence(t, set, id)
		for _, text := range wanted {
			if !strings.Contains(got, text) {
				t.Errorf("%s lacks %s", id, text)
			}
		}
	}
	if binding := set["ClusterRoleBinding/berth"]; strings.Contains(binding, "example.com/role") {
		t.Errorf("the ServiceAccount's annotations are on its binding too:\n%s", binding)
	}

	// The binary reads every flag before it heeds --help.
	args := manifest.Get[appsv1.Deployment](t, set, "Deployment/berth").Spec.Template.Spec.Containers[0].Args
	help := program{path: berthBinary(t)}.run(t, append(args, "--help")...)
	notForAPod := []string{"--help", "--kubeconfig", "--context", "--berth-namespace"}
	flags := regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[a-z-]+)`).FindAllStringSubmatch(help, -1)
	if len(flags) < len(args) {
		t.Fatalf("found only %d flags in:\n%s", len(flags), help)
	}
	for _, flag := range flags {
		passed := slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg+"=", flag[1]+"=") })
		if !passed && !slices.Contains(notForAPod, flag[1]) {
			t.Errorf("add %s to the chart's values.schema.json and to testdata/values.yaml", flag[1])
		}
	}
}

func TestTheChartRefusesBadValues(t *testing.T) {
	for refusal, tc := range map[string]struct {
		values string
		args   []string
	}{
		"no image is published":  {values: "{}"},
		"set image.repository":   {values: "image: {repository: berth}"},
		"give it its own":        {values: "{}", args: []string{withImage, "--namespace=default"}},
		"replicaCount":           {values: "replicaCount: 2"},
		"gracePeriod":            {values: "flags: {gracePeriod: 1h}"},
		"flags/grace-period":     {values: "flags: {grace-period: 30}"},
		"flags/settle":           {values: "flags: {settle: soon}"},
		"flags/argocd":           {values: `flags: {argocd: "false"}`},
		"flags/projects":         {values: "flags: {projects: []}"},
		"flags/workers":          {values: "flags: {workers: 0}"},
		"flags/clusters":         {values: "flags: {clusters: staging}"},
		"flags/cluster-commands": {values: "flags: {cluster-commands: [my-login=bin/my-login]}"},
		"flags/installation-id":  {values: "flags: {installation-id: hub/1}"},
		"env/0/value":            {values: "env: [{name: RETRIES, value: 3}]"},
		"env/0/name":             {values: "env: [{name: POD_NAMESPACE, value: other}]"},
		"maps argocd-k8s-auth already": {
			values: "{cloudLogin: {enabled: true}, flags: {cluster-commands: [argocd-k8s-auth=/bin/login]}}", args: []string{withImage},
		},
	} {
		t.Run(refusal, func(t *testing.T) {
			if _, err := render(t, tc.values, tc.args...); err == nil || !strings.Contains(strings.SplitN(err.Error(), "\n", 2)[1], refusal) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestTheSampleApplicationFitsTheChart(t *testing.T) {
	type application struct {
		Spec struct {
			Source struct {
				Path string
				Helm struct{ ValuesObject json.RawMessage }
			}
			Destination struct{ Namespace string }
		}
	}
	samples := manifest.Split(t, manifest.Read(t, "config", "samples", "install-berth.yaml"))
	spec := manifest.Get[application](t, samples, "Application/berth").Spec
	helm := helmFor(t, nil)
	helm.run(t, "template", "berth", manifest.Path(t, spec.Source.Path), "--namespace", spec.Destination.Namespace,
		"--values", write(t, t.TempDir(), "values.yaml", string(spec.Source.Helm.ValuesObject)))
}
