package e2e_test

import (
	"fmt"
	"testing"

	"github.com/argoproj/argo-cd/v2/common"
	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	corev1 "k8s.io/api/core/v1"
)

func TestEmptyAnswerFromThePullRequestGeneratorCostsNoVolume(t *testing.T) {
	t.Parallel()
	const requests = 8
	set := createPullRequestSet(t, "outage")
	before := openPullRequests(t, set, requests)
	var volumes []*corev1.PersistentVolumeClaim
	for _, preview := range before {
		volumes = append(volumes, createVolume(t, preview.namespace.Name))
	}

	listPullRequests(t, set, 0)

	for _, preview := range before {
		awaitGone(t, preview.app)
	}
	for _, preview := range before {
		expectIntact(t, preview.namespace)
	}
	if t.Failed() {
		return
	}
	awaitWarning(t, set, "MassDeletion")
	for _, preview := range before {
		awaitEvent(t, preview.namespace, "DeletionScheduled")
	}

	openPullRequests(t, set, requests)

	for i, preview := range before {
		awaitEvent(t, preview.namespace, "DeletionCancelled")
		expectIntact(t, preview.namespace, volumes[i])
	}
}

func TestPullRequestsWithoutVolumesCloseAtOnce(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		set string
		// open is the number of open requests, at first and after each round of closing.
		open []int
	}{
		"all of three":  {"closed-all", []int{3, 0}},
		"three of five": {"closed-some", []int{5, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			set := createPullRequestSet(t, test.set)
			previews := openPullRequests(t, set, test.open[0])

			for _, open := range test.open[1:] {
				listPullRequests(t, set, open)
				expectClosedAtOnce(t, previews[open:]...)
				previews = previews[:open]
			}

			expectNoEvent(t, set, "MassDeletion")
			for _, preview := range previews {
				preview.expectIntact(t)
			}
		})
	}
}

// createPullRequestSet generates a preview for each open request of the repository of that name.
func createPullRequestSet(t *testing.T, name string) *argov1.ApplicationSet {
	t.Helper()
	set := newSet(name, onSet)
	set.Spec.Generators = []argov1.ApplicationSetGenerator{{PullRequest: &argov1.PullRequestGenerator{
		Gitea: &argov1.PullRequestGeneratorGitea{API: cluster.Gitea.URL(), Owner: "acme", Repo: name},
	}}}
	set.Spec.Template.Name = name + "-pr-{{number}}"
	set.Spec.Template.Spec.Destination.Namespace = set.Spec.Template.Name
	// Without CreateNamespace, after which Argo CD pauses.
	set.Spec.Template.Spec.SyncPolicy.SyncOptions = argov1.SyncOptions{skipValidation}
	create(t, set)
	return set
}

// listPullRequests has the API answer with the requests from 1 to count, and the set ask it.
func listPullRequests(t *testing.T, set *argov1.ApplicationSet, count int) {
	t.Helper()
	var numbers []int
	for i := range count {
		numbers = append(numbers, i+1)
	}
	cluster.Gitea.SetOpen(set.Name, numbers...)
	refresh(t, set, common.AnnotationApplicationSetRefresh, "true")
}

func openPullRequests(t *testing.T, set *argov1.ApplicationSet, count int) []preview {
	t.Helper()
	listPullRequests(t, set, count)
	var previews []preview
	for i := range count {
		previews = append(previews, awaitPreview(t, fmt.Sprintf("%s-pr-%d", set.Name, i+1)))
	}
	return previews
}

func expectClosedAtOnce(t *testing.T, previews ...preview) {
	t.Helper()
	for _, preview := range previews {
		await(t, "the deletion of namespace "+preview.namespace.Name, func() error {
			if findEvent(preview.app, corev1.EventTypeNormal, "DeletionScheduled") == nil {
				t.Fatalf("the deletion was delayed: %q", describeEvents(preview.app))
			}
			return findEvent(preview.app, corev1.EventTypeNormal, "DeletingNamespace")
		})
		preview.awaitClosed(t)
	}
}
