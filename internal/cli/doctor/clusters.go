package doctor

import (
	"context"
	"slices"

	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/rule"
)

func (d *doctor) checkClusters(ctx context.Context, check *Check) error {
	if !d.View.Fleet.Enabled() {
		d.checkRuleClusters(check)
		if len(check.Findings) == 0 {
			check.skip("Berth serves no other cluster")
		}
		return nil
	}
	for _, pattern := range d.Controller.Settings.Clusters {
		if !d.servesAny(pattern) {
			check.addFinding(inspect.Object{Kind: "Namespace", Name: d.Controller.Settings.ArgoNamespace},
				"It has no cluster Secret of another cluster that %s in --clusters matches; check the name. A cluster with a project is listed as PROJECT/NAME",
				parse.Quote(pattern))
		}
	}
	for _, c := range d.Clusters {
		if c.State != inspect.ClusterConnected {
			check.addFinding(c.Secret, "Cluster %s is %s: %s", c.Name, c.State, c.Message)
		}
		if err := d.checkSpokePolicy(ctx, check, c.Name); err != nil {
			check.addFinding(c.Secret, "On cluster %s, Berth %v", c.Name, err)
		}
	}
	d.checkRuleClusters(check)
	return nil
}

func (d *doctor) servesAny(pattern string) bool {
	return slices.ContainsFunc(d.Clusters, func(c inspect.Cluster) bool {
		return parse.ClusterPatterns{pattern}.Match(d.View.Fleet.Get(c.Name).ID())
	})
}

func (d *doctor) checkSpokePolicy(ctx context.Context, check *Check, cluster string) error {
	connection := d.View.Connection(cluster)
	if connection == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, kube.ReadTimeout)
	defer cancel()
	return checkPolicies(ctx, check, connection.Lister.Metadata(), cluster, "apply config/spoke there", namespacesPolicy)
}

// checkRuleClusters finds the rules that name a cluster which Berth does not serve.
func (d *doctor) checkRuleClusters(check *Check) {
	for _, r := range d.View.Rules().Rules {
		if r.Targets == nil {
			continue
		}
		for _, pattern := range r.Targets.Clusters {
			if !(parse.ClusterPatterns{pattern}).Match(rule.Hub) && !d.servesAny(pattern) {
				check.addFinding(inspect.ObjectOf(r.Object), "It names the cluster %s, which Berth does not serve; correct the name, or add it to --clusters",
					parse.Quote(pattern))
			}
		}
	}
}
