package inspect

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/fleet"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/view"
)

// Cluster is the health of another cluster than the hub.
type Cluster struct {
	Name string `json:"name"`
	// State is Connected, Unreachable, Refused or NotVisible.
	State         string   `json:"state"`
	Message       string   `json:"message"`
	MissingRights []string `json:"missingRights"`
	// Secret is its cluster Secret.
	Secret Object `json:"secret"`
}

// The states of a Cluster.
const (
	ClusterConnected   = string(fleet.Connected)
	ClusterUnreachable = string(fleet.Unreachable)
	ClusterRefused     = string(fleet.Refused)
	// ClusterNotVisible means that the controller last reported it as connected, but the command cannot read it.
	ClusterNotVisible = "NotVisible"
)

// clustersOf joins what the command finds with what the controller has reported. The two
// can differ: the command runs on another network, and without the Pod's login commands.
func clustersOf(ctx context.Context, v *view.View) []Cluster {
	clusters := []Cluster{}
	reports := v.Fleet.Reported(ctx)
	for _, c := range v.Fleet.Sorted() {
		if c.State == fleet.Gone {
			continue
		}
		health := c.Health
		if i := slices.IndexFunc(reports, func(r fleet.PersistedState) bool { return r.ID() == c.ID() && r.Server == c.Server }); i >= 0 {
			health = joinHealth(c.Health, reports[i].Health)
		}
		clusters = append(clusters, Cluster{
			Name: c.ID().String(), State: string(health.State), Message: health.Message,
			MissingRights: append([]string{}, health.MissingRights...), Secret: ObjectOf(c.Secret),
		})
	}
	return clusters
}

func joinHealth(found, reported fleet.Health) fleet.Health {
	holdsForAnyone := len(found.MissingRights) > 0 || found.DuplicateOf != ""
	switch {
	case holdsForAnyone:
		return found
	case reported.State == fleet.Unreachable || reported.State == fleet.Refused:
		return reported
	case reported.State == fleet.Connected && found.State != fleet.Connected:
		return fleet.Health{State: ClusterNotVisible, Message: "the controller last reported it as connected, but this command cannot read it: " + found.Message}
	}
	return found
}

// OnlyControllerReaches reports whether the command knows nothing of a cluster that the controller may well be serving.
func (s *Snapshot) OnlyControllerReaches(cluster string) bool {
	return slices.ContainsFunc(s.Clusters, func(c Cluster) bool { return c.Name == cluster && c.State == ClusterNotVisible })
}

// OutagesOf describes the clusters of a rule on which its copies are not written, or cannot be counted.
func (s *Snapshot) OutagesOf(r *rule.Rule) []string {
	var outages []string
	for _, c := range s.Clusters {
		if c.State != ClusterConnected && s.View.NeedsCluster(r, s.View.Fleet.Get(c.Name)) {
			outages = append(outages, c.describe())
		}
	}
	return outages
}

func (c Cluster) describe() string {
	if c.State == ClusterNotVisible {
		return fmt.Sprintf("Cluster %s is left out: %s", c.Name, c.Message)
	}
	return fmt.Sprintf("Cluster %s is not served: %s", c.Name, c.Message)
}

// ClusterWarnings has one for each cluster that is not connected.
func (s *Snapshot) ClusterWarnings() []Warning {
	var warnings []Warning
	for _, c := range s.Clusters {
		if c.State != ClusterConnected {
			warnings = append(warnings, Warning{Reason: v1alpha1.ReasonClusterUnavailable, Object: c.Secret, Message: c.describe()})
		}
	}
	return warnings
}

// FindCluster turns the value of --cluster into the name of a cluster that the command has read. An empty one means the hub.
func (s *Snapshot) FindCluster(typed string) (string, error) {
	typed = parse.Word(typed)
	if typed == "" || typed == view.InCluster {
		return view.InCluster, nil
	}
	names := []string{view.InCluster}
	for _, c := range s.Clusters {
		switch {
		case strings.ToLower(c.Name) != typed:
			names = append(names, c.Name)
		case s.View.Connection(c.Name) == nil:
			return "", fmt.Errorf("cannot read cluster %s: %s", c.Name, c.Message)
		default:
			return c.Name, nil
		}
	}
	return "", fmt.Errorf("no cluster named %s is among those that Berth serves (%s); check the name, and --clusters", parse.Quote(typed), strings.Join(names, ", "))
}
