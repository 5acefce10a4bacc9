package kube

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Patch is a merge patch under an optimistic lock. It is written out because Berth
// caches too little of an object to compute one from.
type Patch struct {
	Metadata MetadataPatch `json:"metadata"`
	// ImagePullSecrets is left alone if nil, and cleared if empty.
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitzero"`
}

// MetadataPatch removes the labels and annotations whose value is nil.
type MetadataPatch struct {
	ResourceVersion string             `json:"resourceVersion"`
	Labels          map[string]*string `json:"labels,omitempty"`
	Annotations     map[string]*string `json:"annotations,omitempty"`
}

// Type is part of client.Patch.
func (p *Patch) Type() types.PatchType { return types.MergePatchType }

// Data is part of client.Patch.
func (p *Patch) Data(client.Object) ([]byte, error) { return json.Marshal(p) }

// Entry sets a label or an annotation in a MetadataPatch, or removes it.
func Entry(key, value string, present bool) map[string]*string {
	if !present {
		return map[string]*string{key: nil}
	}
	return map[string]*string{key: &value}
}
