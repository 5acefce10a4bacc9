package kit

import (
	corev1 "k8s.io/api/core/v1"
)

// toRemote reports whether Applications and rules go to the remote cluster, and not to the hub.
func (c *Cluster) toRemote() bool { return c.remote != nil && !c.hubOnly }

// HubOnly is for a test that makes sense on the hub alone, for the reason given. It returns a Kit
// whose destination is the hub even under -remote, where the controller still serves both clusters.
func (k *Kit) HubOnly(reason string) *Kit {
	k.T.Helper()
	if k.remote == nil {
		return k
	}
	k.T.Log("The destination is the hub, because " + reason + ".")
	cluster := *k.Cluster
	cluster.Client, cluster.hubOnly = k.remote.routes.hub, true
	return cluster.For(k.T)
}

// HubNamespace creates a Namespace for sources or Applications. It and all that is put in it are
// on the hub, also under -remote.
func (k *Kit) HubNamespace(name string) *corev1.Namespace {
	k.T.Helper()
	if k.remote != nil {
		k.remote.routes.addHubNamespace(name)
	}
	return k.Namespace(name)
}

// Destination returns a Kit that sends everything, kubectl included, to the destination cluster.
func (k *Kit) Destination() *Kit {
	if k.toRemote() {
		return k.remote.For(k.T)
	}
	return k
}

// DestinationName is Argo CD's name for the destination cluster.
func (k *Kit) DestinationName() string {
	if k.toRemote() {
		return remoteName
	}
	return "in-cluster"
}

// DestinationServer is Argo CD's URL for the destination cluster.
func (k *Kit) DestinationServer() string {
	if k.toRemote() {
		return k.remote.Berth.Config.Host
	}
	return InCluster
}

// Qualified is what statuses and messages call a namespace of the destination: NAMESPACE on the
// hub, and CLUSTER/NAMESPACE on another cluster.
func (k *Kit) Qualified(namespace string) string {
	if k.toRemote() {
		return remoteName + "/" + namespace
	}
	return namespace
}

// RuleAnnotations are a labelled Secret's annotations: the entries, each as key=value, and the
// consent that a remote destination needs.
func (k *Kit) RuleAnnotations(entries ...string) map[string]string {
	annotations := Pairs(entries...)
	if k.toRemote() {
		annotations["berth.dev/clusters"] = remoteName
	}
	return annotations
}
