package plan

import (
	"time"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application"

	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/rule"
)

// Remote describes another cluster than the hub.
type Remote struct {
	ID parse.Cluster
	// Installation names this Berth in the records and marks that it writes there.
	Installation string
	// Created is when the cluster's kube-system was.
	Created time.Time
	// Replaced says that the registration once led to another cluster.
	Replaced bool
	// Connection tells one connection from the next, so that a plan is carried out on the one that it was read from.
	Connection uint64
	// Unwritable says, by rule ID, why a template cannot be written there.
	Unwritable map[string]*rule.Problem
	// Outage is set while Berth cannot work there. The Input's Namespace is then as last seen, or nil.
	Outage *Outage
}

// Installation names this Berth in what it writes. It is empty on the hub.
func (in *Input) Installation() string {
	if in.Remote == nil {
		return ""
	}
	return in.Remote.Installation
}

// Outage is nil unless the namespace is on a cluster that Berth cannot work on.
func (in *Input) Outage() *Outage {
	if in.Remote == nil {
		return nil
	}
	return in.Remote.Outage
}

// IsConnecting reports whether the namespace is on a cluster that is about to answer, or to fail.
func (in *Input) IsConnecting() bool { return in.Outage() != nil && in.Outage().Kind == Connecting }

// NameCluster makes an Event on an Application say which cluster is meant. One on a set does not, since a set can span clusters.
func (in *Input) NameCluster(event Event) Event {
	if in.Remote != nil && event.Regarding.Kind == application.ApplicationKind {
		event.Note = "On cluster " + in.Cluster + ": " + event.Note
	}
	return event
}

func (in *Input) clusterID() parse.Cluster {
	if in.Remote == nil {
		return rule.Hub
	}
	return in.Remote.ID
}

// command is one of Berth's for this namespace, and not for one of the same name on the hub.
func (in *Input) command(name string) string {
	text := "berth " + name + " " + in.Name
	if in.Remote != nil {
		text += " --cluster=" + in.Cluster
	}
	return text
}

// clusterMayBeRestored reports whether a namespace's age says nothing about whom it was made
// for. On a cluster that has been rebuilt every namespace is young, also one that a backup brought.
func (p *planner) clusterMayBeRestored(app *appState) bool {
	if p.Remote == nil {
		return false
	}
	return p.Remote.Replaced || p.Remote.Created.Sub(app.CreationTimestamp.Time) > p.Policy.AdoptWithin
}
