package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth-dev/berth/internal/cli/installed"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/plan/seed"
)

// Explanation is all that Berth does, or would do, for one namespace.
type Explanation struct {
	Settings     installed.Source `json:"settings"`
	Namespace    Namespace        `json:"namespace"`
	Secrets      []Secret         `json:"secrets"`
	Applications []Application    `json:"applications"`
	Writes       []Write          `json:"writes"`
	Warnings     []Warning        `json:"warnings"`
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

// Secret says whether a rule's copy is in the namespace, and why.
type Secret struct {
	Name   string `json:"name"`
	Rule   string `json:"rule"`
	State  string `json:"state"`
	Reason string `json:"reason"`
}

// The states of a Secret.
const (
	CopySynced      = "Synced"
	CopyPending     = "Pending"
	CopyFailed      = "Failed"
	CopyHeld        = "Held"
	CopyLeft        = "Left"
	CopyNotTargeted = "NotTargeted"
)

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
	return &Explanation{
		Settings: s.Controller.Source, Namespace: namespaceOf(in), Secrets: s.secrets(f),
		Applications: applications, Writes: writesOf(f), Warnings: warningsOf(f),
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

func (s *Snapshot) secrets(f *Forecast) []Secret {
	secrets := []Secret{}
	states := s.copyStates(f)
	for _, match := range plan.Matches(&f.After) {
		secret := Secret{Name: match.Rule.Name, Rule: match.Rule.ID, State: CopyNotTargeted, Reason: match.Why}
		problem := cmp.Or(match.Rule.Problem, s.ReportedReadProblem(match.Rule))
		i := slices.IndexFunc(states, func(c copyState) bool { return c.Rule == match.Rule.ID })
		// A rule whose targets cannot be parsed may be meant for any namespace.
		mayTarget := match.Targets || match.Rule.Targets == nil
		switch {
		case problem != nil && mayTarget:
			secret.State, secret.Reason = CopyHeld, problem.Message
		case i < 0:
			// The rule has no copy here.
		case states[i].State == seed.Failed:
			secret.State, secret.Reason = CopyFailed, states[i].Message
		case states[i].pendingWrite != nil:
			secret.State, secret.Reason = CopyPending, states[i].pendingWrite.Reason
		default:
			secret.State = CopySynced
		}
		secrets = append(secrets, secret)
	}
	secrets = withLeftCopies(secrets, &f.After)
	// What the namespace gets comes before what it does not.
	slices.SortFunc(secrets, func(a, b Secret) int {
		return cmp.Or(cmp.Compare(sortGroup(a), sortGroup(b)), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Rule, b.Rule))
	})
	return secrets
}

func sortGroup(s Secret) int {
	if s.State == CopyNotTargeted {
		return 1
	}
	return 0
}

// withLeftCopies adds the copies that stay although no rule writes them.
func withLeftCopies(secrets []Secret, in *plan.Input) []Secret {
	for _, secret := range in.Objects {
		i := slices.IndexFunc(secrets, func(s Secret) bool { return s.Name == secret.Name && s.Rule == secret.Rule() })
		isTargeted := i >= 0 && secrets[i].State != CopyNotTargeted
		if !secret.IsCopy() || isTargeted {
			continue
		}
		left := Secret{Name: secret.Name, Rule: secret.Rule(), State: CopyLeft}
		left.Reason = "no rule writes this copy any more, and it stays as it is"
		if r := in.Namespace.Record; r != nil && slices.Contains(r.Frozen, secret.Name) {
			left.Reason = "it stays as it is, for what a deleted Application left behind"
		}
		if i >= 0 {
			secrets[i] = left
		} else {
			secrets = append(secrets, left)
		}
	}
	return secrets
}
