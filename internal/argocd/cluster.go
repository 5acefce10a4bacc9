package argocd

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/internal/parse"
)

const (
	// InClusterServer is Argo CD's URL for the cluster that it runs in.
	InClusterServer = "https://kubernetes.default.svc"
	// SecretTypeLabel marks the Secrets that configure Argo CD. It has the value
	// "cluster" on those that register a cluster.
	SecretTypeLabel = "argocd.argoproj.io/secret-type"

	// agentLabel marks a registration that points at argocd-agent's proxy.
	agentLabel = "argocd-agent.argoproj-labs.io/agent-name"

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

	// SecretName and Created are those of the cluster Secret.
	SecretName string
	Created    time.Time

	badConfig, viaAgent, paused bool
}

// ClusterFromSecret reads a cluster Secret. The result holds on to none of its memory.
func ClusterFromSecret(secret *corev1.Secret) Cluster {
	config := secret.Data["config"]
	cluster := Cluster{
		Name:             strings.ToValidUTF8(string(secret.Data["name"]), "?"),
		Server:           trimServer(string(secret.Data["server"])),
		Project:          strings.ToValidUTF8(string(secret.Data["project"]), "?"),
		ClusterResources: string(secret.Data["clusterResources"]) == "true",
		SecretName:       secret.Name,
		Created:          secret.CreationTimestamp.Time,
		viaAgent:         metav1.HasLabel(secret.ObjectMeta, agentLabel),
		paused:           skipsReconcile(&secret.ObjectMeta),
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

// ID is what --clusters and the rules call the cluster.
func (c Cluster) ID() parse.Cluster { return parse.ClusterNamed(c.Project, c.Name) }

// WhyUnusable says why Berth cannot work through the registration whatever its credentials are, or is empty.
func (c Cluster) WhyUnusable() string {
	switch {
	case c.viaAgent:
		return "argocd-agent registered it, so the hub has no way to its Namespaces and Secrets; run a Berth on that cluster instead"
	case strings.HasPrefix(c.Server, "arn:"):
		return "its server is an ARN, which only Amazon's managed Argo CD can use; run a Berth on that cluster instead, " +
			"or add the ARN to --local-servers if it is this one"
	case c.paused:
		return "its cluster Secret has " + SkipReconcileAnnotation + "; take that annotation off"
	}
	return ""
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
