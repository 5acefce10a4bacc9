package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/cli/installed"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/view"
)

// Leftovers are the namespaces that Argo CD or Berth made and that no Application uses.
type Leftovers struct {
	Settings installed.Source `json:"settings"`
	// Cluster is absent for the hub.
	Cluster    string     `json:"cluster,omitempty"`
	Namespaces []Leftover `json:"namespaces"`
}

// Leftover is one such namespace.
type Leftover struct {
	Name string `json:"name"`
	// MadeBy is Berth or Argo CD.
	MadeBy  string    `json:"madeBy"`
	Created time.Time `json:"created"`
	// Scheduled says that Berth has a teardown ahead for it.
	Scheduled bool `json:"scheduled"`
}

// The values of Leftover.MadeBy.
const (
	madeByBerth  = "Berth"
	madeByArgoCD = "Argo CD"
)

// Leftovers needs a Snapshot that was opened with Settings.ArgoCD set, or no Application would count.
// It fails if no Application on the hub deploys to the cluster.
func (s *Snapshot) Leftovers(ctx context.Context, cluster string) (*Leftovers, error) {
	usage, err := s.namespaceUsage(ctx, cluster)
	if err != nil {
		return nil, err
	}
	report := &Leftovers{Settings: s.Controller.Source, Cluster: plan.Key{Cluster: cluster}.OtherCluster(), Namespaces: []Leftover{}}
	protected := s.Controller.Settings.Policy().Protected
	for key, ns := range s.View.Namespaces() {
		if key.Cluster != cluster {
			continue
		}
		maker := makerOf(ns)
		inUse := usage.namespaces[ns.Name] || ns.RecordIsForeign || cluster == view.InCluster && s.View.Rules().SourceIn(ns.Name) != ""
		mustStay := ns.ForbidsDeletion(time.Now()) || protected.Match(ns.Name)
		if maker == "" || !ns.Live() || inUse || mustStay {
			continue
		}
		report.Namespaces = append(report.Namespaces, Leftover{
			Name: ns.Name, MadeBy: maker, Created: ns.Created.UTC(), Scheduled: ns.Record.Active() || !ns.Expires.IsZero(),
		})
	}
	slices.SortFunc(report.Namespaces, func(a, b Leftover) int { return cmp.Compare(a.Name, b.Name) })
	if usage.localApplications == 0 {
		return nil, fmt.Errorf("cannot tell which namespaces are left over: %s, so another cluster's Argo CD may be deploying to them; "+
			"check the Applications of that Argo CD%s", s.whyNoLocalApplication(usage, cluster), createdByBerthHint(report.Namespaces))
	}
	return report, nil
}

func (s *Snapshot) whyNoLocalApplication(usage namespaceUsage, cluster string) string {
	switch {
	case cluster != view.InCluster:
		return "no Application on the hub deploys to cluster " + cluster
	case !s.View.Hub.ArgoCD.Installed():
		return "this cluster has no Application CRD"
	case usage.applications == 0:
		return "this cluster has no Application"
	}
	return "no Application in this cluster deploys to it (if one does under another server, pass --local-servers)"
}

// createdByBerthHint names the namespaces that Berth created. They are not listed as
// leftovers, since a record shows who created a namespace and not who deploys to it now.
func createdByBerthHint(candidates []Leftover) string {
	const maxNamed = 5
	var names []string
	for _, ns := range candidates {
		if ns.MadeBy == madeByBerth {
			names = append(names, ns.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	text := strings.Join(names[:min(len(names), maxNamed)], ", ")
	if len(names) > maxNamed {
		text += fmt.Sprintf(" and %d more", len(names)-maxNamed)
	}
	return ". Berth itself created " + text + "; see 'berth explain NAMESPACE'"
}

func makerOf(ns *plan.Namespace) string {
	switch {
	case ns.Record != nil && !ns.Record.CreatedAt.IsZero():
		return madeByBerth
	case ns.ByArgoCD:
		return madeByArgoCD
	}
	return ""
}

// namespaceUsage has the namespaces that this cluster's Applications are stored in or deploy into.
type namespaceUsage struct {
	namespaces   map[string]bool
	applications int
	// localApplications counts those whose destination is surely this cluster.
	localApplications int
}

// namespaceUsage also reads status.resources, since an Application can deploy a Namespace, or
// into one, that is not its destination. Users delete what leftovers lists, so it has to be careful.
func (s *Snapshot) namespaceUsage(ctx context.Context, cluster string) (namespaceUsage, error) {
	installation := s.View.Hub.ArgoCD.Installation().On(s.View.Fleet.Site(cluster))
	usage := namespaceUsage{namespaces: map[string]bool{}}
	err := EachApplication(ctx, s.client, func(app *argocd.Application) {
		usage.applications++
		if cluster == view.InCluster {
			usage.namespaces[app.Namespace] = true
		}
		if !installation.MayDeployHere(app) {
			return
		}
		if locality, _ := installation.Locate(app.Spec.Destination); locality == argocd.Local {
			usage.localApplications++
		}
		usage.namespaces[app.Spec.Destination.Namespace] = true
		for _, resource := range app.Status.Resources {
			usage.namespaces[resource.Namespace] = true
			if resource.Group == "" && resource.Kind == "Namespace" {
				usage.namespaces[resource.Name] = true
			}
		}
	})
	return usage, err
}
