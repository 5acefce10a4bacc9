package testcluster

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
)

const crdPath = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"

// crdFile is a CRD in YAML, and whether to abridge it.
type crdFile struct {
	path     string
	abridged bool
}

// crdCache keeps each CRD as JSON, since converting a megabyte of YAML takes a while.
var crdCache = struct {
	sync.Mutex
	manifests map[crdFile][]byte
}{manifests: map[crdFile][]byte{}}

// installCRD tries a create first, which costs the API server less than an apply.
func (c *Cluster) installCRD(ctx context.Context, file crdFile) error {
	manifest, err := file.manifest()
	if err != nil {
		return fmt.Errorf("read %s: %w", file.path, err)
	}
	err = c.client.Discovery().RESTClient().Post().AbsPath(crdPath).Param("fieldValidation", "Ignore").
		SetHeader("Content-Type", "application/json").Body(manifest).Do(ctx).Error()
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	var crd metav1.PartialObjectMetadata
	if err := json.Unmarshal(manifest, &crd); err != nil {
		return err
	}
	return c.apply(ctx, crdPath+"/"+crd.Name, manifest)
}

func (f crdFile) manifest() ([]byte, error) {
	crdCache.Lock()
	defer crdCache.Unlock()
	if manifest, ok := crdCache.manifests[f]; ok {
		return manifest, nil
	}
	content, err := os.ReadFile(f.path)
	if err != nil {
		return nil, err
	}
	var crd map[string]any
	if err := yaml.Unmarshal(content, &crd); err != nil {
		return nil, err
	}
	if f.abridged {
		abridge(crd)
	}
	manifest, err := json.Marshal(crd)
	if err != nil {
		return nil, err
	}
	crdCache.manifests[f] = manifest
	return manifest, nil
}

// abridge drops the descriptions from a decoded CRD, and lets a list of generators hold any object.
func abridge(node any) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			abridge(item)
		}
	case map[string]any:
		// A field that is named description has a schema, not a string.
		if _, isText := node["description"].(string); isText {
			delete(node, "description")
		}
		if generators, ok := node["generators"].(map[string]any); ok {
			generators["items"] = map[string]any{"type": "object", "x-kubernetes-preserve-unknown-fields": true}
		}
		for _, child := range node {
			abridge(child)
		}
	}
}
