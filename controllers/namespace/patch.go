package namespace

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// patch is a merge patch under an optimistic lock. It is written out because the
// View keeps too little of an object to compute one from.
type patch struct {
	Metadata metadataPatch `json:"metadata"`
	// ImagePullSecrets is left alone if nil, and cleared if empty.
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitzero"`
}

type metadataPatch struct {
	ResourceVersion string             `json:"resourceVersion"`
	Labels          map[string]*string `json:"labels,omitempty"`
	Annotations     map[string]*string `json:"annotations,omitempty"`
}

func (p *patch) Type() types.PatchType              { return types.MergePatchType }
func (p *patch) Data(client.Object) ([]byte, error) { return json.Marshal(p) }

// entry sets a label or an annotation, or removes it.
func entry(key, value string, present bool) map[string]*string {
	if !present {
		return map[string]*string{key: nil}
	}
	return map[string]*string{key: &value}
}

func removals(keys []string) map[string]*string {
	entries := map[string]*string{}
	for _, key := range keys {
		entries[key] = nil
	}
	return entries
}
