package testcluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

const argoCDNamespace = `
apiVersion: v1
kind: Namespace
metadata: {name: argocd}
`

const defaultProject = `
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: default, namespace: argocd}
spec:
  sourceRepos: ["*"]
  sourceNamespaces: ["*"]
  destinations: [{server: "*", namespace: "*"}]
  clusterResourceWhitelist: [{group: "*", kind: "*"}]
`

// InstallBerth applies the shipped manifests and returns the identity that the controller runs
// under. No Pod starts, since the cluster has no nodes.
func (c *Cluster) InstallBerth(ctx context.Context) (Identity, error) {
	if err := c.applyShipped(ctx, "config"); err != nil {
		return Identity{}, err
	}
	if err := c.awaitServed(ctx, schema.GroupVersion{Group: "berth.dev", Version: "v1alpha1"}, "secretsyncs", "namespacetemplates"); err != nil {
		return Identity{}, err
	}
	return c.ServiceAccount(ctx, "berth-system", "berth")
}

// InstallSpoke applies config/spoke and returns berth-hub's identity, which has the least role that
// a Berth on another cluster needs here.
func (c *Cluster) InstallSpoke(ctx context.Context) (Identity, error) {
	if err := c.applyShipped(ctx, "config/spoke"); err != nil {
		return Identity{}, err
	}
	return c.ServiceAccount(ctx, "berth-system", "berth-hub")
}

// applyShipped applies the kustomization in a folder of the checkout.
func (c *Cluster) applyShipped(ctx context.Context, folder string) error {
	root, err := Root()
	if err != nil {
		return err
	}
	args := []string{"apply", "-k", filepath.Join(root, folder)}
	if c.options.Lean {
		// Validation has the API server build its OpenAPI documents, and kubectl parse them.
		args = append(args, "--validate=false")
	}
	_, err = c.Kubectl(ctx, args...)
	return err
}

// InstallArgoCD installs the CRDs of Argo CD 2 or 3, the namespace argocd and an AppProject
// "default" that permits everything. It starts none of Argo CD's programs, and may be called again.
func (c *Cluster) InstallArgoCD(ctx context.Context, major int) error {
	return c.installArgoCD(ctx, major, false)
}

// InstallAbridgedArgoCD is InstallArgoCD without the CRDs' descriptions and without the schema of
// an ApplicationSet's generators, which are then stored unchecked. Those two are most of the
// CRDs, and cost the API server as much CPU as its own start.
func (c *Cluster) InstallAbridgedArgoCD(ctx context.Context, major int) error {
	return c.installArgoCD(ctx, major, true)
}

func (c *Cluster) installArgoCD(ctx context.Context, major int, abridged bool) error {
	if major != 2 && major != 3 {
		return fmt.Errorf("there are CRDs for Argo CD 2 and 3, not for %d", major)
	}
	crds, err := Tool(ctx, fmt.Sprintf("argocd-crds-%d", major), c.options.Progress)
	if err != nil {
		return err
	}
	return c.installArgoCDFrom(ctx, crds, abridged)
}

// InstallArgoCDFrom is InstallArgoCD with the CRDs in the folder crds.
func (c *Cluster) InstallArgoCDFrom(ctx context.Context, crds string) error {
	return c.installArgoCDFrom(ctx, crds, false)
}

func (c *Cluster) installArgoCDFrom(ctx context.Context, crds string, abridged bool) error {
	api := schema.GroupVersion{Group: "argoproj.io", Version: "v1alpha1"}
	resources := []string{"applications", "applicationsets", "appprojects"}
	for _, resource := range resources {
		if err := c.awaitNotTerminating(ctx, resource+"."+api.Group); err != nil {
			return err
		}
	}
	files, err := filepath.Glob(filepath.Join(crds, "*.yaml"))
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := c.installCRD(ctx, crdFile{path: file, abridged: abridged}); err != nil {
			return fmt.Errorf("install %s: %w", file, err)
		}
	}
	if err := c.awaitServed(ctx, api, resources...); err != nil {
		return err
	}
	// A running garbage collector takes up to 30 s to notice new kinds, and a set owns its Applications.
	if c.hasStarted(controllerManager) {
		if err := c.restartControllerManager(); err != nil {
			return err
		}
	}
	if err := c.apply(ctx, "/api/v1/namespaces/argocd", []byte(argoCDNamespace)); err != nil {
		return err
	}
	return c.apply(ctx, "/apis/argoproj.io/v1alpha1/namespaces/argocd/appprojects/default", []byte(defaultProject))
}

func (c *Cluster) apply(ctx context.Context, path string, manifest []byte) error {
	return c.client.Discovery().RESTClient().Patch(types.ApplyPatchType).AbsPath(path).
		Param("fieldManager", "testcluster").Param("force", "true").Body(manifest).Do(ctx).Error()
}

// awaitNotTerminating waits out a deletion of the CRD, which would take a fresh apply with it.
func (c *Cluster) awaitNotTerminating(ctx context.Context, name string) error {
	return c.await(ctx, "the old CRD "+name+" to go", func(ctx context.Context) error {
		body, err := c.client.Discovery().RESTClient().Get().AbsPath(crdPath, name).DoRaw(ctx)
		if apierrors.IsNotFound(err) {
			return nil
		}
		if err != nil {
			return err
		}
		var crd metav1.PartialObjectMetadata
		if err := json.Unmarshal(body, &crd); err != nil {
			return err
		}
		if crd.DeletionTimestamp != nil {
			return errors.New("it is terminating")
		}
		return nil
	})
}

// awaitServed waits until discovery lists the resources, which follows their CRDs being
// established and is what clients go by.
func (c *Cluster) awaitServed(ctx context.Context, api schema.GroupVersion, resources ...string) error {
	return c.await(ctx, "the API "+api.String(), func(ctx context.Context) error {
		_, lists, err := c.client.Discovery().ServerGroupsAndResources()
		if err != nil {
			return err
		}
		var served []string
		for _, list := range lists {
			if list.GroupVersion == api.String() {
				for _, resource := range list.APIResources {
					served = append(served, resource.Name)
				}
			}
		}
		for _, resource := range resources {
			if !slices.Contains(served, resource) {
				return fmt.Errorf("discovery does not list %s", resource)
			}
			list := c.client.Discovery().RESTClient().Get().AbsPath("/apis", api.String(), resource).Param("limit", "1")
			if err := list.Do(ctx).Error(); err != nil {
				return err
			}
		}
		return nil
	})
}
