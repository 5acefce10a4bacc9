package argocd

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	// InClusterServer is Argo CD's URL for the cluster that it runs in.
	InClusterServer = "https://kubernetes.default.svc"
	// SecretTypeLabel marks the Secrets that configure Argo CD. It has the value
	// "cluster" on those that register a cluster.
	SecretTypeLabel = "argocd.argoproj.io/secret-type"

	inClusterName = "in-cluster"
)

// Cluster is a cluster registered with Argo CD, without its credentials.
type Cluster struct {
	Name, Server string
	// Project, if set, may deploy to the cluster without listing it.
	Project string
	// Namespaces, if any, are the only ones that Argo CD manages there. It then
	// manages cluster-scoped objects only with ClusterResources.
	Namespaces       []string
	ClusterResources bool

	badConfig bool
}

// ClusterFromSecret reads a cluster Secret. The result holds on to none of its memory.
func ClusterFromSecret(secret *corev1.Secret) Cluster {
	config := secret.Data["config"]
	cluster := Cluster{
		Name:             string(secret.Data["name"]),
		Server:           trimServer(string(secret.Data["server"])),
		Project:          string(secret.Data["project"]),
		ClusterResources: string(secret.Data["clusterResources"]) == "true",
		// The empty struct checks the syntax and decodes no credential.
		badConfig: len(config) > 0 && json.Unmarshal(config, &struct{}{}) != nil,
	}
	for field := range strings.SplitSeq(string(secret.Data["namespaces"]), ",") {
		if namespace := strings.TrimSpace(field); namespace != "" {
			cluster.Namespaces = append(cluster.Namespaces, namespace)
		}
	}
	return cluster
}

func (c Cluster) manages(namespace string) bool {
	return len(c.Namespaces) == 0 || slices.Contains(c.Namespaces, namespace)
}

func (c Cluster) managesClusterResources() bool {
	return len(c.Namespaces) == 0 || c.ClusterResources
}

func trimServer(server string) string {
	return strings.TrimRight(server, "/")
}
