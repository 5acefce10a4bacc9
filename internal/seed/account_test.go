package seed_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth-dev/berth/internal/seed"
)

func TestAnAccountsOwnListIsToldFromWhatOthersAdd(t *testing.T) {
	managed := func(manager, operation string) string {
		return "managedFields: [{manager: " + manager + ", operation: " + operation + `, fieldsV1: {"f:imagePullSecrets": {}}}]`
	}
	applied := func(manifest string) string {
		return "annotations: {" + corev1.LastAppliedConfigAnnotation + ": '" + manifest + "'}"
	}
	for name, test := range map[string]struct {
		metadata, entries string
		want              bool
	}{
		"no list":                       {"", "", false},
		"Berth's entry":                 {"annotations: {mark: pull}, " + managed("berth", "Update"), "{name: pull}", false},
		"a server-side apply":           {managed("argocd-controller", "Apply"), "{name: own}", true},
		"an empty list, server-side":    {managed("argocd-controller", "Apply"), "", true},
		"a client-side apply":           {applied(`{"imagePullSecrets": [{"name": "own"}]}`), "{name: own}", true},
		"an empty list, client-side":    {applied(`{"imagePullSecrets": []}`), "", true},
		"a null, client-side":           {applied(`{"imagePullSecrets": null}`), "", true},
		"a patch after an apply":        {applied("{}") + ", " + managed("kubectl-patch", "Update"), "{name: patched}", false},
		"Helm's list":                   {managed("helm", "Update"), "{name: own}", true},
		"an entry that admission added": {"", "{name: injected}", false},
		"OpenShift's entry":             {managed("openshift.io/image-registry-pull-secrets", "Apply"), "{name: web-dockercfg-x}", false},
	} {
		var object corev1.ServiceAccount
		text := "{imagePullSecrets: [" + test.entries + "], metadata: {name: web, " + test.metadata + "}}"
		if err := yaml.UnmarshalStrict([]byte(text), &object); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got := seed.ReadAccount(&object, "mark").HasOwnList; got != test.want {
			t.Errorf("%s: HasOwnList = %t, want %t", name, got, test.want)
		}
	}
}
