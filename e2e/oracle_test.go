package e2e_test

import (
	"flag"
	"fmt"
	"slices"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var seed = flag.Uint64("seed", 1, "seed of the Applications that are deployed with and without the label")

const (
	deletedByArgoCD = "Argo CD deletes the namespace"
	deletedByBerth  = "only Berth deletes the namespace"
	keptForAHook    = "kept for a marked hook"
)

// Argo CD is the oracle: each scenario runs twice, and the run without the label says
// what has to sync and to survive in the run with it.
func TestLabelBreaksNoSyncAndDestroysNothingThatArgoCDSpares(t *testing.T) {
	t.Parallel()
	scenarios := generateScenarios(*seed)
	seen := &coverage{counts: map[string]int{}}
	t.Cleanup(func() {
		// A failure, or -run, has left scenarios out.
		if seen.scenarios == len(scenarios) && !t.Failed() {
			seen.expectComplete(t)
		}
	})
	for i, s := range scenarios {
		t.Run(fmt.Sprintf("seed %d scenario %02d", *seed, i), func(t *testing.T) {
			t.Parallel()
			t.Log(s)
			control := &trial{scenario: s, name: fmt.Sprintf("oracle-%02d-control", i)}
			labelled := &trial{scenario: s, name: fmt.Sprintf("oracle-%02d-labelled", i), labelled: true}
			t.Cleanup(func() { logBerthOnFailure(t, labelled.name) })
			seen.add(s, compareTrials(t, control, labelled))
		})
	}
}

// compareTrials returns the outcomes that it has checked.
func compareTrials(t *testing.T, control, labelled *trial) []string {
	both := func(step func(*trial, *testing.T)) {
		step(control, t)
		step(labelled, t)
	}
	both((*trial).create)
	both((*trial).awaitSynced)
	if control.neighbour != "" {
		both((*trial).createNeighbour)
		both((*trial).awaitNeighbourSynced)
	}
	both((*trial).delete)
	both(func(tr *trial, t *testing.T) { awaitGone(t, tr.app) })

	if control.neighbour == managedNeighbour {
		awaitEvent(t, labelled.app, "ClaimEnded")
		expectSameSurvivors(t, control, labelled)
		both(func(tr *trial, t *testing.T) { must(t, kube.Delete(t.Context(), tr.neighbourApp)) })
		both(func(tr *trial, t *testing.T) { awaitGone(t, tr.neighbourApp) })
	}

	var outcomes []string
	for _, i := range control.spared(t) {
		outcomes = append(outcomes, control.whySpared(control.objects[i]))
	}
	if len(outcomes) > 0 {
		expectKept(t, labelled.namespace)
		expectSameSurvivors(t, control, labelled)
		return outcomes
	}

	awaitGone(t, labelled.namespace)
	if err := kube.Get(t.Context(), client.ObjectKey{Name: labelled.name}, &corev1.Namespace{}); !apierrors.IsNotFound(err) {
		t.Errorf("the namespace was deleted, yet reading it again gives the error %v", err)
	}
	if slices.ContainsFunc(history.Of(control.namespace.UID), deleted) {
		return []string{deletedByArgoCD}
	}
	return []string{deletedByBerth, deletedAfter(control.deletion)}
}

// spared returns the indexes of the objects that have survived because somebody wants them.
func (tr *trial) spared(t *testing.T) []int {
	var indexes []int
	for i, object := range tr.objects {
		if tr.whySpared(object) != "" && object.survives(t) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// whySpared is empty if nobody asked for the object to stay.
func (tr *trial) whySpared(object deployedObject) string {
	marked := slices.Contains(keepMarks, object.mark)
	switch {
	case object.ofNeighbour:
		return keptForNeighbour(tr.neighbour)
	case slices.Contains(sparingDeletions, tr.deletion):
		return keptAfter(tr.deletion)
	case marked && object.hook != "":
		return keptForAHook
	case marked:
		return keptForMarked(object.kind)
	default:
		return ""
	}
}

func expectSameSurvivors(t *testing.T, control, labelled *trial) {
	t.Helper()
	for _, i := range control.spared(t) {
		if object := labelled.objects[i]; !object.survives(t) {
			t.Errorf("%s %s is gone, but without the label it is %s", object.kind.name, object.name, labelled.whySpared(object))
		}
	}
}

func keptForMarked(k kind) string         { return "kept for a marked " + k.name }
func keptForNeighbour(n neighbour) string { return "kept for a neighbour: " + string(n) }
func keptAfter(d deletion) string         { return "kept after: " + string(d) }
func deletedAfter(d deletion) string      { return "deleted after: " + string(d) }

// coverage counts the inputs and outcomes of the scenarios that ran to their end.
type coverage struct {
	mu        sync.Mutex
	scenarios int
	counts    map[string]int
}

func (c *coverage) add(s scenario, outcomes []string) {
	reached := []string{string(s.namespaceSource), string(s.namespaceMark), s.syncOption, string(s.neighbour)}
	reached = append(reached, outcomes...)
	for _, m := range s.manifests {
		reached = append(reached, string(m.mark), string(m.hook))
	}
	slices.Sort(reached)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.scenarios++
	for _, name := range slices.Compact(reached) {
		c.counts[name]++
	}
}

func (c *coverage) expectComplete(t *testing.T) {
	wanted := slices.Concat(
		[]string{deletedByArgoCD, deletedByBerth, keptForAHook, keptForMarked(namespaceKind), string(managedNeighbour)},
		describeAll(kinds, keptForMarked),
		describeAll([]neighbour{sameDestination, otherDestination, noDestination}, keptForNeighbour),
		describeAll(sparingDeletions, keptAfter),
		describeAll(ordinaryDeletions, deletedAfter),
		describeAll(namespaceSources, func(s namespaceSource) string { return string(s) }),
		describeAll(slices.Concat(keepMarks, otherMarks, hooks), func(a annotation) string { return string(a) }),
		syncOptions,
	)
	for _, name := range slices.DeleteFunc(wanted, func(name string) bool { return name == "" }) {
		t.Logf("%3d  %s", c.counts[name], name)
		if c.counts[name] == 0 {
			t.Errorf("seed %d never reached %q", *seed, name)
		}
	}
}

func describeAll[T any](values []T, describe func(T) string) []string {
	var descriptions []string
	for _, value := range values {
		descriptions = append(descriptions, describe(value))
	}
	return descriptions
}
