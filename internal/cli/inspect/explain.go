package inspect

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth-dev/berth/internal/cli/installed"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
)

// Explanation is all that Berth does, or would do, for one namespace.
type Explanation struct {
	Settings  installed.Source `json:"settings"`
	Namespace Namespace        `json:"namespace"`
	Secrets   []Copy           `json:"secrets"`
	// Objects are those of every other kind.
	Objects      []Copy        `json:"objects"`
	Applications []Application `json:"applications"`
	Writes       []Write       `json:"writes"`
	Warnings     []Warning     `json:"warnings"`
	Sleep        *Sleep        `json:"sleep,omitempty"`
	Expiry       *Expiry       `json:"expiry,omitempty"`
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
}

// Explain describes Secrets and deletions as they will be once the outstanding writes are made.
func (s *Snapshot) Explain(ctx context.Context, key plan.Key) (*Explanation, error) {
	in := s.View.Observe(key)
	if in.Namespace == nil && len(in.Applications) == 0 {
		return nil, fmt.Errorf("namespace %s does not exist, and no Application targets it; %s", key, s.whereElse(key))
	}
	f, err := s.forecast(ctx, in)
	if err != nil {
		return nil, err
	}
	applications, err := s.applications(ctx, f)
	if err != nil {
		return nil, err
	}
	copies := s.copies(f)
	isSecret := func(c Copy) bool { return c.Kind == rule.KindSecret }
	return &Explanation{
		Settings: s.Controller.Source, Namespace: namespaceOf(in),
		Secrets: slices.DeleteFunc(slices.Clone(copies), func(c Copy) bool { return !isSecret(c) }), Objects: slices.DeleteFunc(copies, isSecret),
		Applications: applications, Writes: writesOf(f), Warnings: warningsOf(f), Sleep: sleepOf(f), Expiry: expiryOf(f),
	}, nil
}

// whereElse is advice for someone who has asked for a namespace that is not there.
func (s *Snapshot) whereElse(missing plan.Key) string {
	for _, key := range s.View.Keys() {
		if key.Namespace == missing.Namespace {
			return "for the one on cluster " + key.Cluster + ", pass --cluster=" + key.Cluster
		}
	}
	return "check the name and --context"
}

func namespaceOf(in *plan.Input) Namespace {
	entry := Namespace{Cluster: in.Key().OtherCluster(), Name: in.Name, Phase: phaseOf(in.Namespace), Protected: in.Policy.Protected.Match(in.Name)}
	if ns := in.Namespace; ns != nil {
		entry.Owned = ns.Owned()
		entry.Protected = entry.Protected || ns.Protected
		entry.Isolated = ns.Isolated
		if ns.Record.Active() {
			claimed := claimedNamespace(ns)
			entry.State, entry.Deadline = claimed.State, claimed.Deadline
		}
	}
	return entry
}
