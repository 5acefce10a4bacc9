package planners_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/pullretry"
	"github.com/berth-dev/berth/internal/seed"
)

// What a kubelet reports of a container.
const (
	deniedPull   = `{state: {waiting: {reason: ImagePullBackOff, message: "401 Unauthorized"}}}`
	missingImage = `{state: {waiting: {reason: ErrImagePull, message: "registry.example.com/web: not found"}}}`
	pullingImage = `{state: {waiting: {reason: ContainerCreating}}}`
	runningNow   = `{state: {running: {}}}`
	hasFinished  = `{state: {terminated: {exitCode: 0}}}`
)

// pendingPod is a Pod of a ReplicaSet, with the account plain and no pull secret.
func pendingPod(t *testing.T, initContainers, containers string) *pullretry.Pod {
	t.Helper()
	var object corev1.Pod
	text := "{metadata: {name: web-1, ownerReferences: [{uid: set, controller: true}]}, spec: {serviceAccountName: plain}, " +
		"status: {phase: Pending, initContainerStatuses: [" + initContainers + "], containerStatuses: [" + containers + "]}}"
	if err := yaml.UnmarshalStrict([]byte(text), &object); err != nil {
		t.Fatal(err)
	}
	return pullretry.ReadPod(&object)
}

// decideOnPod takes one step with a Pod in the namespace, and makes none of its writes.
func (w *world) decideOnPod(pod *pullretry.Pod) {
	w.policy.ReplacePods = true
	in := w.input()
	in.Pods = []*pullretry.Pod{pod}
	w.last = decide(in)
	w.writes = w.last.Actions
	for _, action := range w.writes {
		w.events = append(w.events, action.Events...)
	}
}

func (w *world) wantNoWarningOfPod() {
	w.t.Helper()
	if slices.ContainsFunc(w.last.Warnings, func(event plan.Event) bool { return event.Reason == v1alpha1.ReasonPodLacksPullSecret }) {
		w.t.Fatalf("the Pod is reported: %+v", w.last.Warnings)
	}
}

func (w *world) wantCureForPod(cure string) {
	w.t.Helper()
	w.wantWrites()
	w.wantEvent("web-1", v1alpha1.ReasonPodLacksPullSecret, cure)
	w.wantEvent("web", v1alpha1.ReasonPodLacksPullSecret, cure)
}

func TestAPodThatCameBeforeItsPullSecretIsReplaced(t *testing.T) {
	for name, pod := range map[string]*pullretry.Pod{
		"its container fails":       pendingPod(t, "", deniedPull),
		"its init container fails":  pendingPod(t, deniedPull, pullingImage),
		"an init container has run": pendingPod(t, hasFinished, deniedPull),
		"a sidecar runs":            pendingPod(t, runningNow, deniedPull),
		"another image is missing":  pendingPod(t, "", missingImage+","+deniedPull),
	} {
		t.Run(name, func(t *testing.T) {
			w, _ := chart(t)
			w.decideOnPod(pod)
			w.wantWrites(pullretry.ReplacePod)
			w.wantEvent("web-1", v1alpha1.ReasonPodReplaced, "lacks the pull secret pull")
			w.wantEvent("web", v1alpha1.ReasonPodReplaced, "Pod web-1")
			w.wantNoWarningOfPod()
		})
	}
}

func TestAPodThatNoLoginWouldCureIsLeftAlone(t *testing.T) {
	hasSecret := pendingPod(t, "", deniedPull)
	hasSecret.PullSecrets = []string{"pull"}
	for name, pod := range map[string]*pullretry.Pod{
		"it has the pull secret": hasSecret,
		"its image is missing":   pendingPod(t, "", missingImage),
		"it is still pulling":    pendingPod(t, "", pullingImage),
	} {
		t.Run(name, func(t *testing.T) {
			w, _ := chart(t)
			w.decideOnPod(pod)
			w.wantWrites()
			w.wantNoWarningOfPod()
		})
	}
}

func TestAPodThatBerthDoesNotReplaceIsReportedWithItsCure(t *testing.T) {
	for cure, change := range map[string]func(*pullretry.Pod){
		"create it again":                 func(pod *pullretry.Pod) { pod.Controller = "" },
		"look for a webhook":              func(pod *pullretry.Pod) { pod.FollowsReplacement = true },
		"Kubernetes adds no others":       func(pod *pullretry.Pod) { pod.PullSecrets, pod.NamesPullSecrets = []string{"own"}, true },
		"manifest of that ServiceAccount": func(pod *pullretry.Pod) { pod.Account, pod.PullSecrets = "listing", []string{"own"} },
		"its containers has started":      func(pod *pullretry.Pod) { *pod = *pendingPod(t, "", runningNow+","+deniedPull) },
	} {
		t.Run(cure, func(t *testing.T) {
			w, _ := chart(t)
			pod := pendingPod(t, "", deniedPull)
			change(pod)
			w.decideOnPod(pod)
			w.wantCureForPod(cure)
		})
	}
}

func TestAPodWhoseAccountLacksThePullSecretIsReportedWithTheCause(t *testing.T) {
	for cause, arrange := range map[string]func(*world){
		"Its rule does not add it":                naming("default"),
		"name the account":                        turnedOff,
		"Berth does not own the namespace":        madeLongAgo,
		"does not permit the ServiceAccount kind": forbiddingAccounts,
	} {
		t.Run(cause, func(t *testing.T) {
			w, _ := chart(t, arrange)
			w.decideOnPod(pendingPod(t, hasFinished, deniedPull))
			w.wantCureForPod(cause)
		})
	}
}

func TestAPodIsReplacedOnlyOnceItsAccountHasTheEntry(t *testing.T) {
	w, _ := chart(t)
	pod := pendingPod(t, "", deniedPull)
	w.accounts["plain"] = &seed.Account{Name: "plain"}
	w.decideOnPod(pod)
	w.wantWrites(seed.SetPullSecrets)
	w.wantNoWarningOfPod()

	w.settle()
	w.decideOnPod(pod)
	w.wantWrites(pullretry.ReplacePod)
}

func TestInAnUnclaimedNamespaceOnlyThePodsOfNamedAccountsCount(t *testing.T) {
	w := newWorld(t)
	madeLongAgo(w)
	w.pull().Targets, w.pull().Content.Type = forNamespaces(), corev1.SecretTypeDockerConfigJson
	w.accounts["plain"] = &seed.Account{Name: "plain"}
	w.settle()
	w.decideOnPod(pendingPod(t, "", deniedPull))
	w.wantWrites()
	w.wantNoWarningOfPod()

	naming("plain")(w)
	w.settle()
	w.decideOnPod(pendingPod(t, "", deniedPull))
	w.wantWrites(pullretry.ReplacePod)
}
