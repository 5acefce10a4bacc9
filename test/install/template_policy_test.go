package install

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/test/install/manifest"
)

const (
	rbacGroup = ".rbac.authorization.k8s.io"
	// maxRights is how many the policy can check.
	maxRights = 24
)

// object is the YAML of a template's object, with any further fields.
func object(apiVersion, kind string, fields ...string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}", apiVersion, kind, unique("object"), strings.Join(fields, ", "))
}

func rbacObject(kind string, fields ...string) string {
	return object("rbac.authorization.k8s.io/v1", kind, fields...)
}

func roleRef(kind, name string) string {
	return fmt.Sprintf("roleRef: {apiGroup: rbac.authorization.k8s.io, kind: %s, name: %s}", kind, name)
}

func templateOf(t *testing.T, objects ...string) *v1alpha1.NamespaceTemplate {
	t.Helper()
	template := &v1alpha1.NamespaceTemplate{
		ObjectMeta: metav1.ObjectMeta{Name: unique("template")},
		Spec:       v1alpha1.NamespaceTemplateSpec{TargetNamespaces: []string{"a"}},
	}
	for _, text := range objects {
		raw, err := yaml.YAMLToJSON([]byte(text))
		manifest.Must(t, err)
		template.Spec.Objects = append(template.Spec.Objects, runtime.RawExtension{Raw: raw})
	}
	return template
}

// newTemplateAuthor returns a tenant who may also write NamespaceTemplates, once the policy is in force.
func newTemplateAuthor(t *testing.T) user {
	t.Helper()
	author := newTenant(t)
	author.grant(t, "", right("create update patch", "namespacetemplates.berth.dev"))
	manifest.Eventually(t, func() error {
		return outcome(author.Create(t.Context(), templateOf(t, object("v1", "Pod")), client.DryRunAll), "you may not create pods")
	})
	return author
}

// tryTemplate checks that a template is refused with a text, or for "" that it passes.
func (u user) tryTemplate(t *testing.T, template *v1alpha1.NamespaceTemplate, refusal string) {
	t.Helper()
	manifest.Must(t, outcome(u.Create(t.Context(), template.DeepCopy(), client.DryRunAll), refusal))
}

func TestATenantCannotWriteATemplate(t *testing.T) {
	newTenant(t).tryTemplate(t, templateOf(t), `cannot create resource "namespacetemplates"`)
}

func TestATemplateHoldsOnlyWhatItsAuthorMayCreateEverywhere(t *testing.T) {
	author := newTemplateAuthor(t)
	for _, resource := range []string{"configmaps", "networkpolicies.networking.k8s.io", "ingresses.networking.k8s.io", "gateways.example.com", "rolebindings" + rbacGroup, "roles" + rbacGroup} {
		author.grant(t, "", right("create", resource))
	}
	author.grant(t, "", right("update patch", "limitranges"))
	author.grant(t, "", right("bind", "clusterroles"+rbacGroup, "view"))
	author.grant(t, "", right("bind", "roles"+rbacGroup, "deployer"))
	configMap, viewers := object("v1", "ConfigMap"), rbacObject("RoleBinding", roleRef("ClusterRole", "view"))

	for name, tc := range map[string]struct {
		objects []string
		refusal string
	}{
		"nothing":                       {nil, ""},
		"a granted kind":                {[]string{configMap}, ""},
		"each form of plural":           {[]string{object("networking.k8s.io/v1", "NetworkPolicy"), object("networking.k8s.io/v1", "Ingress"), object("example.com/v1", "Gateway")}, ""},
		"another kind":                  {[]string{configMap, object("apps/v1", "DaemonSet")}, "you may not create daemonsets.apps in all namespaces, so you may not have Berth do so; ask for"},
		"another kind, twice over":      {slices.Repeat([]string{object("v1", "Pod", "spec: {a: null, b: [1.5]}")}, 2), "create pods"},
		"that kind in another group":    {[]string{configMap, object("example.com/v1", "ConfigMap")}, "create configmaps.example.com"},
		"a right other than create":     {[]string{object("v1", "LimitRange")}, "create limitranges"},
		"a granted ClusterRole":         {[]string{viewers}, ""},
		"a granted Role":                {[]string{rbacObject("RoleBinding", roleRef("Role", "deployer"))}, ""},
		"another ClusterRole":           {[]string{viewers, rbacObject("RoleBinding", roleRef("ClusterRole", "admin"))}, "bind clusterroles" + rbacGroup + "/admin"},
		"a Role named as a ClusterRole": {[]string{viewers, rbacObject("RoleBinding", roleRef("Role", "view"))}, "bind roles" + rbacGroup + "/view"},
		"a binding of no role":          {[]string{viewers, rbacObject("RoleBinding")}, "bind clusterroles" + rbacGroup + " in all"},
		"a Role without escalate":       {[]string{rbacObject("Role")}, "escalate roles"},
	} {
		t.Run(name, func(t *testing.T) { author.tryTemplate(t, templateOf(t, tc.objects...), tc.refusal) })
	}

	author.grant(t, "", right("escalate", "roles"+rbacGroup))
	author.tryTemplate(t, templateOf(t, rbacObject("Role")), "")
}

func TestARightInOneNamespaceIsNotEnoughForATemplate(t *testing.T) {
	author := newTemplateAuthor(t)
	template := templateOf(t, rbacObject("RoleBinding", roleRef("ClusterRole", "admin")))
	template.Spec.TargetNamespaces = []string{author.name}
	author.tryTemplate(t, template, "create rolebindings")
	author.grant(t, "", right("create", "rolebindings"+rbacGroup))
	author.tryTemplate(t, template, "bind clusterroles")
}

func TestGeneratingAndAdoptingNeedTheirRights(t *testing.T) {
	author := newTemplateAuthor(t)
	template := templateOf(t, object("v1", "ResourceQuota"))
	template.Spec.GeneratedSecrets = []v1alpha1.GeneratedSecret{{Name: "database", Keys: []string{"password"}}}
	for _, verb := range []string{"create", "update", "delete"} {
		template.Spec.AdoptExisting = verb != "create"
		for _, resource := range []string{"resourcequotas", "secrets"} {
			author.tryTemplate(t, template, "you may not "+verb+" "+resource)
			author.grant(t, "", right(verb, resource))
		}
	}
	author.tryTemplate(t, template, "")
}

func TestATemplateIsCheckedOnlyWhenItsSpecChanges(t *testing.T) {
	author := newTemplateAuthor(t)
	author.grant(t, "", right("update", "namespacetemplates/status.berth.dev"))
	template := templateOf(t, rbacObject("RoleBinding", roleRef("ClusterRole", "admin")))
	manifest.Must(t, admin.Create(t.Context(), template))

	for name, change := range map[string]func(*v1alpha1.NamespaceTemplateSpec){
		"namespaces": func(s *v1alpha1.NamespaceTemplateSpec) { s.TargetNamespaces = []string{"b"} },
		"selector": func(s *v1alpha1.NamespaceTemplateSpec) {
			s.TargetNamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"a": "b"}}
		},
		"Applications": func(s *v1alpha1.NamespaceTemplateSpec) {
			s.TargetApplications = &v1alpha1.ApplicationTarget{Projects: []string{"*"}}
		},
		"clusters": func(s *v1alpha1.NamespaceTemplateSpec) { s.TargetClusters = []string{"*"} },
	} {
		t.Run(name, func(t *testing.T) {
			redirected := template.DeepCopy()
			change(&redirected.Spec)
			manifest.Must(t, outcome(author.Update(t.Context(), redirected), "you may not create rolebindings"))
		})
	}

	template.Labels = map[string]string{"team": "web"}
	manifest.Must(t, author.Update(t.Context(), template))

	template.Spec.TargetNamespaces = []string{"b"}
	manifest.Must(t, author.Status().Update(t.Context(), template))
	if template.Generation != 1 {
		t.Errorf("a status write changed the spec: %+v", template.Spec)
	}
}

// The policy goes by exact field names, so Berth must not act on one in another case.
func TestAFieldInAnotherCaseGainsNothing(t *testing.T) {
	author := newTemplateAuthor(t)
	author.grant(t, "", right("create", "rolebindings"+rbacGroup))
	author.grant(t, "", right("create", "configmaps"))
	author.grant(t, "", right("bind", "clusterroles"+rbacGroup, "view"))
	const otherRoleRef = "roleref: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: admin}"

	author.tryTemplate(t, templateOf(t, rbacObject("RoleBinding", otherRoleRef)), "bind clusterroles")
	author.tryTemplate(t, templateOf(t, rbacObject("RoleBinding", "roleRef: {kind: ClusterRole, Name: admin}")), "bind clusterroles")

	for name, text := range map[string]string{
		"a second roleRef": rbacObject("RoleBinding", roleRef("ClusterRole", "view"), otherRoleRef),
		"a second name":    rbacObject("RoleBinding", "roleRef: {kind: ClusterRole, name: view, Name: admin}"),
		"a second kind":    object("v1", "ConfigMap", "Kind: ServiceAccount"),
	} {
		t.Run(name, func(t *testing.T) {
			template := templateOf(t, text)
			manifest.Must(t, author.Create(t.Context(), template, client.DryRunAll))
			if problem := rule.FromTemplate(template).Problem; problem == nil || !strings.Contains(problem.Message, "unknown field") {
				t.Errorf("Berth does not refuse the field: %+v", problem)
			}
		})
	}

	t.Run("in the spec", func(t *testing.T) {
		// Unstructured, since the Go type cannot hold these fields.
		var template unstructured.Unstructured
		manifest.Must(t, yaml.Unmarshal([]byte(`{apiVersion: berth.dev/v1alpha1, kind: NamespaceTemplate, metadata: {name: cased}, spec: {
  targetNamespaces: [a], AdoptExisting: true, GeneratedSecrets: [{name: a, keys: [b]}], Objects: [`+object("v1", "Pod")+`]}}`), &template))
		manifest.Must(t, author.Create(t.Context(), &template, client.DryRunAll))
		got, want := fmt.Sprint(template.Object["spec"]), "map[adoptExisting:false deletionPolicy:Delete targetNamespaces:[a]]"
		if got != want {
			t.Errorf("the API server would store %s, want %s", got, want)
		}
	})
}

func TestEachRightOfTheLargestTemplateIsChecked(t *testing.T) {
	author := newTemplateAuthor(t)
	author.grant(t, "", right("create", "*.granted.example.com"))
	// filled has 32 large objects of a number of kinds.
	filled := func(kinds int) []string {
		objects := make([]string, 32)
		for i := range objects {
			objects[i] = object("granted.example.com/v1", fmt.Sprint("Kind", i%kinds), "spec: {"+numbered(200, "key%d: value")+"}")
		}
		return objects
	}
	author.tryTemplate(t, templateOf(t, filled(maxRights)...), "")
	author.tryTemplate(t, templateOf(t, filled(maxRights+1)...), "more than the 24 different rights")
	manifest.Must(t, admin.Create(t.Context(), templateOf(t, filled(32)...), client.DryRunAll))
	for i := range maxRights {
		objects := slices.Insert(filled(maxRights - 1)[:31], i, object("v1", "Pod"))
		author.tryTemplate(t, templateOf(t, objects...), "you may not create pods")
	}
}

func TestBindingsOfOneRoleCountAsOneRight(t *testing.T) {
	author := newTemplateAuthor(t)
	author.grant(t, "", right("create", "rolebindings"+rbacGroup))
	author.grant(t, "", right("bind", "clusterroles"+rbacGroup))
	bindings := make([]string, 32)
	for i := range bindings {
		bindings[i] = rbacObject("RoleBinding", roleRef("ClusterRole", fmt.Sprint("role-", i%(maxRights-1))))
	}
	author.tryTemplate(t, templateOf(t, bindings...), "")
}
