package report

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/installed"
	"github.com/berth-dev/berth/internal/plan"
)

// Leftovers are the namespaces that Argo CD or Berth made and that no Application uses.
type Leftovers struct {
	Settings   installed.Source `json:"settings"`
	Namespaces []Leftover       `json:"namespaces"`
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

// Leftovers needs a Survey that serves Argo CD, or no Application would count.
func (s *Survey) Leftovers(ctx context.Context) (*Leftovers, error) {
	used, err := s.usedNamespaces(ctx)
	if err != nil {
		return nil, err
	}
	report := &Leftovers{Settings: s.Controller.Source, Namespaces: []Leftover{}}
	protected := s.Controller.Settings.Policy().Protected
	for _, ns := range s.View.Namespaces() {
		maker := makerOf(ns)
		if maker == "" || !ns.Live() || used[ns.Name] || ns.Protected || protected.Match(ns.Name) || s.View.Rules().SourceIn(ns.Name) != "" {
			continue
		}
		report.Namespaces = append(report.Namespaces, Leftover{Name: ns.Name, MadeBy: maker, Created: ns.Created.UTC(), Scheduled: ns.Record.Active()})
	}
	slices.SortFunc(report.Namespaces, func(a, b Leftover) int { return cmp.Compare(a.Name, b.Name) })
	return report, nil
}

func makerOf(ns *plan.Namespace) string {
	switch {
	case ns.Record != nil && !ns.Record.CreatedAt.IsZero():
		return "Berth"
	case ns.ByArgoCD:
		return "Argo CD"
	}
	return ""
}

// usedNamespaces goes beyond destinations: an Application can deploy a
// Namespace, or into one, that it does not name, and people delete what this lists.
func (s *Survey) usedNamespaces(ctx context.Context) (map[string]bool, error) {
	used := map[string]bool{}
	return used, EachApplication(ctx, s.client, func(app *argocd.Application) {
		used[app.Namespace] = true
		if locality, _ := s.View.Installation().Locate(app.Spec.Destination); locality == argocd.Remote {
			return
		}
		used[app.Spec.Destination.Namespace] = true
		for _, resource := range app.Status.Resources {
			used[resource.Namespace] = true
			if resource.Group == "" && resource.Kind == "Namespace" {
				used[resource.Name] = true
			}
		}
	})
}
