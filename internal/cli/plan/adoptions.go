package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/rule"
)

// inspectAdoptions adds what is lost or refused where a rule takes an object over. writes are those of the Forecast.
func (s reporter) inspectAdoptions(ctx context.Context, f *inspect.Forecast, writes []inspect.Write, report *Plan) error {
	for i, action := range f.Actions {
		before := action.Before
		if before == nil || before.IsCopy() || action.Content == nil || action.Content.Manifest != nil || action.Content.Generate != nil {
			continue
		}
		if before.Labels["heritage"] == "deckhouse" {
			warning := deckhouseWarning(f.Now.Rules.Get(action.Copy.Rule()))
			if !slices.Contains(report.Warnings, warning) {
				report.Warnings = append(report.Warnings, warning)
			}
		}
		if before.Digest == action.Content.Digest {
			continue
		}
		reader, _, err := s.ReadersOf(f.Now.Cluster.Name)
		if err != nil {
			return err
		}
		object, err := kube.ReadObject(ctx, reader, before.Kind, before.Namespace, before.Name)
		if err != nil {
			return fmt.Errorf("cannot read %s: %w", writes[i].Object, err)
		}
		if dropped := sets.List(kube.DataKeys(object).Difference(sets.KeySet(action.Content.Data))); len(dropped) > 0 {
			writes[i].DroppedKeys = dropped
			writes[i].Reason += "; it loses the keys that the source lacks: " + strings.Join(dropped, ", ")
		}
	}
	return nil
}

func deckhouseWarning(r *rule.Rule) inspect.Warning {
	return inspect.Warning{
		Reason: v1alpha1.ReasonForbidden, Object: inspect.ObjectOf(r.Object), Advisory: true,
		Message: "It would take over Secrets with the label heritage=deckhouse, which Deckhouse's admission policy lets only its own accounts change; " +
			"take that label off first, as docs/migration.md describes",
	}
}
