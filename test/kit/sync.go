package kit

import (
	"encoding/json"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/argocd"
)

// ArgoCDManager is the field manager of Argo CD's syncs.
const ArgoCDManager = client.FieldOwner("argocd-controller")

// resourceStatus is an entry of status.resources as Argo CD writes it.
type resourceStatus struct {
	Group     string `json:"group,omitempty"`
	Version   string `json:"version"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Hook      bool   `json:"hook,omitempty"`
}

// Deployed replaces an Application's status.resources with these objects, which need not exist.
func (k *Kit) Deployed(app *argocd.Application, objects ...client.Object) {
	k.T.Helper()
	var resources []resourceStatus
	for _, object := range objects {
		kind, err := k.Client.GroupVersionKindFor(object)
		k.Must(err)
		annotations := object.GetAnnotations()
		resources = append(resources, resourceStatus{
			Group: kind.Group, Version: kind.Version, Kind: kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName(),
			Hook: annotations["argocd.argoproj.io/hook"] != "" || annotations["helm.sh/hook"] != "",
		})
	}
	list, err := json.Marshal(resources)
	k.Must(err)
	k.Patch(app, fmt.Sprintf("status: {resources: %s}", list))
}

// ConfigMap creates an empty ConfigMap with annotations, in YAML's flow style.
func (k *Kit) ConfigMap(namespace, name, annotations string) client.Object {
	k.T.Helper()
	return k.Apply(fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: %s, annotations: {%s}}}", namespace, name, annotations))
}

// ReplaceNamespace drops a Namespace's labels and annotations, as a sync with Replace=true does.
func (k *Kit) ReplaceNamespace(name string) {
	k.T.Helper()
	k.Must(k.Client.Update(k.Ctx, NamespaceNamed(name), ArgoCDManager))
}
