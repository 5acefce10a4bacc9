package main

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/testcluster"
)

// teardown closes many previews at once, and times them until each Application is gone.
func teardown(env *environment) error {
	count := env.namespaces * 3 / 10
	figure := fmt.Sprintf("%d previews closed at once, s", count)
	shared := sharedSecret(secretName)
	berth, err := env.startBerth()
	if err != nil {
		return err
	}
	defer berth.Kill()
	if err := env.admin.Create(env.ctx, shared); err != nil {
		return err
	}
	for run := range env.runs {
		name := func(i int) string { return fmt.Sprint("preview-", run, "-", i) }
		_, err := env.timeUntilCopies(shared, count, func() error {
			return inParallel(count, func(i int) error { return env.createApplication(name(i), 0) })
		})
		_, settleErr := env.settledWrites(testcluster.BerthUser)
		if err := errors.Join(err, settleErr); err != nil {
			return err
		}
		took, err := env.timeUntil(&argocd.ApplicationList{}, "", count, isDeletion, func() error {
			return inParallel(count, func(i int) error { return env.floorClient.Delete(env.ctx, applicationNamed(name(i))) })
		})
		if err != nil {
			return err
		}
		env.results.add(figure, "Berth", took.Seconds())
		if err := env.plainDeletes(figure, fmt.Sprint("plain-", run), count); err != nil {
			return err
		}
	}
	return nil
}

// plainDeletes measures the floor: it deletes namespaces that hold one Secret each, as a preview's does.
func (env *environment) plainDeletes(figure, prefix string, count int) error {
	namespaces, err := env.createTargets(prefix, count)
	if err != nil {
		return err
	}
	err = inParallel(count, func(i int) error {
		return env.admin.Create(env.ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespaces[i].Name, Name: "plain"},
			Data:       payload(2 * kibibyte),
		})
	})
	_, settleErr := env.settledWrites(testcluster.BerthUser)
	if err := errors.Join(err, settleErr); err != nil {
		return err
	}
	took, err := env.timeUntil(&corev1.NamespaceList{}, "", count, isDeletion, func() error {
		return inParallel(count, func(i int) error { return env.floorClient.Delete(env.ctx, namespaces[i]) })
	})
	if err == nil {
		env.results.add(figure, floor, took.Seconds())
	}
	return err
}
