package pods_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// What containerd says about a pull that fails.
const (
	unauthorized = "401 Unauthorized"
	noSuchImage  = "not found"
)

// podsOf returns a workload's Pods, with those that are being deleted.
func podsOf(t testing.TB, namespace, workload string) []corev1.Pod {
	t.Helper()
	var pods corev1.PodList
	must(t, kube.List(t.Context(), &pods, client.InNamespace(namespace), client.MatchingLabels{nameLabel: workload}))
	return pods.Items
}

// awaitPod returns a workload's Pod once that is its only one and passes the checks.
func awaitPod(t testing.TB, namespace, workload string, checks ...func(*corev1.Pod) error) *corev1.Pod {
	t.Helper()
	var pods []corev1.Pod
	await(t, fmt.Sprintf("the Pod of %s/%s", namespace, workload), func() error {
		pods = slices.DeleteFunc(podsOf(t, namespace, workload), func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
		if len(pods) != 1 {
			return fmt.Errorf("there are %d", len(pods))
		}
		return firstObjection(&pods[0], checks)
	})
	return &pods[0]
}

func isReady(pod *corev1.Pod) error {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
			return nil
		}
	}
	return errors.New(describe(pod))
}

func isNot(old *corev1.Pod) func(*corev1.Pod) error {
	return func(pod *corev1.Pod) error {
		if pod.UID == old.UID {
			return fmt.Errorf("it is still the old one: %s", describe(pod))
		}
		return nil
	}
}

func hasPullSecret(pod *corev1.Pod) error {
	if !slices.Contains(pod.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: pullSecret}) {
		return errors.New(describe(pod))
	}
	return nil
}

func failsToPull(cause string) func(*corev1.Pod) error {
	return func(pod *corev1.Pod) error {
		for _, container := range pod.Status.ContainerStatuses {
			if waiting := container.State.Waiting; waiting != nil && strings.Contains(waiting.Message, cause) {
				return nil
			}
		}
		return fmt.Errorf("no pull has failed with %q: %s", cause, describe(pod))
	}
}

// isBackingOff passes once the kubelet waits between its attempts to pull.
func isBackingOff(pod *corev1.Pod) error {
	for _, container := range pod.Status.ContainerStatuses {
		if waiting := container.State.Waiting; waiting != nil && waiting.Reason == "ImagePullBackOff" {
			return nil
		}
	}
	return errors.New(describe(pod))
}

func describe(pod *corev1.Pod) string {
	parts := []string{fmt.Sprintf("Pod %s is %s, with the pull secrets %v", pod.Name, pod.Status.Phase, pod.Spec.ImagePullSecrets)}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		parts = append(parts, fmt.Sprintf("%s has had %d restarts and is in %s", container.Name, container.RestartCount, &container.State))
	}
	return strings.Join(parts, "; ")
}

// expectDeletions fails unless these are all the Pods that Berth has deleted in the namespace.
func expectDeletions(t testing.TB, namespace string, pods ...*corev1.Pod) {
	t.Helper()
	var got, want []string
	for _, request := range berthRequests(t, "delete", "pods", namespace) {
		if request.Code == http.StatusOK {
			got = append(got, request.Name)
		}
	}
	for _, pod := range pods {
		want = append(want, pod.Name)
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("Berth has deleted the Pods %q, want %q", got, want)
	}
}
