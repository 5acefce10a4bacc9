package plan

import "github.com/berth-dev/berth/api/v1alpha1"

// Key identifies the unit of work: one namespace on one cluster.
type Key struct {
	Cluster, Namespace string
}

// String is the namespace's name on the hub, and CLUSTER/NAMESPACE elsewhere.
func (k Key) String() string {
	if k.OtherCluster() == "" {
		return k.Namespace
	}
	return k.Cluster + "/" + k.Namespace
}

// OtherCluster is the cluster's name, or empty for the hub.
func (k Key) OtherCluster() string {
	if k.Cluster == v1alpha1.InCluster {
		return ""
	}
	return k.Cluster
}
