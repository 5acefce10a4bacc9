// Package explain is berth explain: what becomes of one namespace, and which Secrets it has or lacks.
package explain

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/cli/installed"
	"github.com/berth-dev/berth/internal/forecast"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
)

// Explanation is all that Berth does, or would do, for one namespace.
type Explanation struct {
	Settings  installed.Source `json:"settings"`
	Namespace Namespace        `json:"namespace"`
	Outcome   Outcome          `json:"outcome"`
	Waiting   []inspect.Wait   `json:"waiting"`
	// Volumes would go with the namespace.
	Volumes []inspect.Volume `json:"volumes"`
	Secrets []Copy           `json:"secrets"`
	// Objects are those of every other kind.
	Objects      []Copy            `json:"objects"`
	Applications []Application     `json:"applications"`
	Writes       []inspect.Write   `json:"writes"`
	Warnings     []inspect.Warning `json:"warnings"`
	Sleep        *inspect.Sleep    `json:"sleep,omitempty"`
	Expiry       *inspect.Expiry   `json:"expiry,omitempty"`
	// FromInside says that the user may read only the namespace, so that the planner has not run.
	FromInside bool `json:"fromInside"`
	// Unseen says what the user's rights have hidden from the command.
	Unseen []string `json:"unseen"`
}

// Namespace is the state of a namespace, as Berth sees it.
type Namespace struct {
	// Cluster is absent for the hub.
	Cluster string `json:"cluster,omitempty"`
	Name    string `json:"name"`
	Phase   string `json:"phase"`
	// State and Deadline are those of a ClaimedNamespace, and empty for any other.
	State     string    `json:"state"`
	Deadline  time.Time `json:"deadline,omitzero"`
	Owned     bool      `json:"owned"`
	Protected bool      `json:"protected"`
	Isolated  bool      `json:"isolated"`
	// Blockers are what keeps a Terminating namespace from going.
	Blockers []string `json:"blockers,omitempty"`
}

// reporter builds the report from a Snapshot.
type reporter struct {
	*inspect.Snapshot
}

// report describes Secrets and deletions as they will be once the outstanding writes are made.
func (s reporter) report(ctx context.Context, key plan.Key) (*Explanation, error) {
	in := s.View.ObserveAll(key)
	if in.Namespace == nil && len(in.Applications) == 0 {
		return nil, fmt.Errorf("namespace %s does not exist, and no Application targets it; %s", key, s.whereElse(key))
	}
	f, err := s.ForecastAsFarAsRead(ctx, in)
	if err != nil {
		return nil, err
	}
	applications, outcome, err := s.foretell(ctx, f)
	if inspect.IsUnreadable(err) {
		applications, outcome, err = applicationsWithoutOutcome(f), Outcome{Summary: "What becomes of it cannot be told now: " + err.Error() + "."}, nil
	}
	if err != nil {
		return nil, err
	}
	reader, _, err := s.ReadersOf(key.Cluster)
	if err != nil {
		return nil, err
	}
	e := &Explanation{
		Settings: s.Controller.Source, Namespace: namespaceOf(in), Outcome: outcome, Waiting: inspect.WaitsOf(f), Unseen: []string{},
		Applications: applications, Writes: inspect.WritesOf(f), Warnings: inspect.WarningsOf(f), Sleep: inspect.SleepOf(f), Expiry: inspect.ExpiryOf(f),
	}
	e.Warnings = append(e.Warnings, s.APIWarningsOf(key.Cluster)...)
	e.setCopies(s.copies(f))
	return e, e.addVolumes(ctx, reader)
}

// foretell says what becomes of a namespace once each of its Applications has gone, and once all have.
func (s reporter) foretell(ctx context.Context, f *inspect.Forecast) ([]Application, Outcome, error) {
	if f.Unreadable != nil {
		return nil, Outcome{}, f.Unreadable
	}
	applications, err := s.applications(ctx, f)
	if err != nil {
		return nil, Outcome{}, err
	}
	outcome, err := s.outcome(ctx, f)
	return applications, outcome, err
}

func applicationsWithoutOutcome(f *inspect.Forecast) []Application {
	applications := []Application{}
	for _, app := range f.Now.Applications {
		applications = append(applications, Application{
			Namespace: app.Namespace, Name: app.Name, Project: app.Project(), Claim: claimState(f, app),
			Reason: "the namespace's contents cannot be read",
		})
	}
	return applications
}

func (e *Explanation) setCopies(copies []Copy) {
	e.Secrets, e.Objects = []Copy{}, []Copy{}
	for _, c := range copies {
		if c.Kind == rule.KindSecret {
			e.Secrets = append(e.Secrets, c)
		} else {
			e.Objects = append(e.Objects, c)
		}
	}
}

func (e *Explanation) addVolumes(ctx context.Context, c client.Reader) error {
	volumes, err := inspect.ReadVolumes(ctx, c, e.Namespace.Name)
	e.Volumes = append([]inspect.Volume{}, volumes[e.Namespace.Name]...)
	return e.tolerate(err, "its volumes, since you may not list PersistentVolumeClaims there")
}

// tolerate notes a missing right, and returns any other error.
func (e *Explanation) tolerate(err error, unseen string) error {
	if apierrors.IsForbidden(err) {
		e.Unseen = append(e.Unseen, unseen)
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot read namespace %s: %w", e.Namespace.Name, err)
	}
	return nil
}

// whereElse is advice for someone who has asked for a namespace that is not there.
func (s reporter) whereElse(missing plan.Key) string {
	for _, key := range s.View.Keys() {
		if key.Namespace == missing.Namespace {
			return "for the one on cluster " + key.Cluster + ", pass --cluster=" + key.Cluster
		}
	}
	return "check the name and --context"
}

func namespaceOf(in *forecast.State) Namespace {
	entry := Namespace{Cluster: in.Key().OtherCluster(), Name: in.Name, Phase: inspect.PhaseOf(in.Namespace), Protected: in.Policy.Protected.Match(in.Name)}
	if ns := in.Namespace; ns != nil {
		entry.Owned = ns.Owned()
		entry.Protected = entry.Protected || ns.Protected
		entry.Isolated, entry.Blockers = ns.Isolated, ns.Blockers
		if ns.Record.Active() {
			claimed := inspect.DescribeClaimed(ns)
			entry.State, entry.Deadline = claimed.State, claimed.Deadline
		}
	}
	return entry
}
