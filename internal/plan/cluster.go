package plan

import (
	"time"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/rule"
)

// Cluster is the one that a namespace is on: the hub, or another that Berth serves.
type Cluster struct {
	// Name is that of ID, or of a registration that has since gone.
	Name string
	ID   parse.Cluster
	// Installation names this Berth in the records and marks that it writes there. It is empty on the hub.
	Installation string
	// Created is when the cluster's kube-system was. It is zero for the hub, which is never younger than its Applications.
	Created time.Time
	// Replaced says that the registration once led to another cluster.
	Replaced bool
	// Connection tells one connection from the next, so that a plan is carried out on the one that it was read from.
	Connection uint64
	// Unwritable says, by rule ID, why a template cannot be written there. For the hub, the rule itself says so.
	Unwritable map[string]*rule.Problem
	// Outage is set while Berth cannot work there. The Input's Namespace is then as last seen, or nil.
	Outage *Outage
}

// Hub is the cluster that holds Argo CD's objects, the rules and Berth itself.
var Hub = Cluster{Name: v1alpha1.InCluster, ID: rule.Hub}

// IsHub reports whether it is the Hub.
func (c *Cluster) IsHub() bool { return c.Name == v1alpha1.InCluster }

// IsConnecting reports whether it is about to answer, or to fail.
func (c *Cluster) IsConnecting() bool { return c.Outage != nil && c.Outage.Kind == Connecting }

// NameIn makes an Event on an Application say which cluster is meant. One on a set does not, since a set can span clusters.
func (c *Cluster) NameIn(event Event) Event {
	if !c.IsHub() && event.Regarding.Kind == application.ApplicationKind {
		event.Note = "On cluster " + c.Name + ": " + event.Note
	}
	return event
}

// Outage is why Berth cannot work on a cluster.
type Outage struct {
	Kind OutageKind
	// Message gives the cause and the cure.
	Message string
	Since   time.Time
}

// OutageKind decides what an Application on the cluster waits for.
type OutageKind int

// The kinds of Outage.
const (
	// Connecting lasts only moments, and nothing is decided meanwhile.
	Connecting OutageKind = iota
	// Unreachable means that the cluster does not answer, or does not accept the login.
	Unreachable
	// Refused means that Berth has served the cluster, and will again once the registration or its rights are corrected.
	Refused
	// NeverServed is Refused for a registration through which Berth holds no claim.
	NeverServed
	// Unregistered means that the cluster Secret is gone, or is no longer listed in --clusters.
	Unregistered
)
