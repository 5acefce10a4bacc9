package main

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// sleepAndWake has all previews fall asleep at one time and wake at one time, and opens new ones meanwhile.
// It runs once, since its times follow from Berth's pace.
func sleepAndWake(env *environment) error {
	berth, err := env.startBerth()
	if err != nil {
		return err
	}
	defer berth.Kill()
	shared := sharedSecret(secretName)
	if err := env.admin.Create(env.ctx, shared); err != nil {
		return err
	}
	name := func(i int) string { return fmt.Sprint("preview-", i) }
	forAll := func(do func(i int) error) func() error { return func() error { return inParallel(env.namespaces, do) } }
	isAddition := func(event watch.Event) bool { return event.Type == watch.Added }
	if _, err := env.timeUntilCopies(shared, env.namespaces, forAll(func(i int) error { return env.createApplication(name(i), 0) })); err != nil {
		return err
	}
	_, err = env.timeUntil(&corev1.PodList{}, "", env.namespaces, isAddition, forAll(func(i int) error { return env.admin.Create(env.ctx, replicaSetIn(name(i))) }))
	if err != nil {
		return err
	}

	// The idle time has to outlast the waking of all, or the last would never wake, and the hours must not start before
	// the last one sleeps. Berth takes 20 a second, but a busy API server may allow fewer.
	idle := time.Duration(env.namespaces)*time.Second/10 + 20*time.Second
	asleepAt := time.Now().Add(idle)
	awakeAt := asleepAt.Add(idle + time.Minute).Truncate(time.Minute).UTC()
	settings := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":{"berth.dev/sleep-after":%q,"berth.dev/awake-hours":"%s-%s"}}}`,
		idle, awakeAt.Format("15:04"), awakeAt.Add(time.Hour).Format("15:04")))
	if err := forAll(func(i int) error { return env.admin.Patch(env.ctx, applicationNamed(name(i)), settings) })(); err != nil {
		return err
	}
	measure := func(what string, at time.Time, done func(watch.Event) bool) error {
		progress("waiting for the previews to " + what)
		const lead = time.Second
		time.Sleep(time.Until(at) - lead)
		took, samples, err := env.previewsDuring(shared, func() (time.Duration, error) {
			return env.timeUntil(&corev1.PodList{}, "", env.namespaces, done, func() error { return nil })
		})
		if err == nil {
			env.results.add(fmt.Sprintf("%d previews %s, s", env.namespaces, what), "Berth", (took - lead).Seconds())
			env.results.add("new preview while they "+what+", median, ms", "Berth", median(samples))
			env.results.add("new preview while they "+what+", slowest, ms", "Berth", slices.Max(samples))
		}
		return err
	}
	if err := measure("fall asleep", asleepAt, isDeletion); err != nil {
		return err
	}
	return measure("wake", awakeAt, isAddition)
}

func replicaSetIn(namespace string) *appsv1.ReplicaSet {
	labels := map[string]string{"app": "web"}
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "web"},
		Spec: appsv1.ReplicaSetSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "registry.example.com/web"}}},
		}},
	}
}
