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
func teardown(l *lab) error {
	count := l.namespaces * 3 / 10
	figure, shared := fmt.Sprintf("%d previews closed at once, s", count), sharedSecret(secretName)
	berth, err := l.startBerth()
	if err != nil {
		return err
	}
	defer berth.Kill()
	if err := l.admin.Create(l.ctx, shared); err != nil {
		return err
	}
	for run := range l.runs {
		name := func(i int) string { return fmt.Sprint("preview-", run, "-", i) }
		_, err := l.untilCopies(shared, count, func() error { return each(count, func(i int) error { return l.application(name(i), 0) }) })
		if _, quietErr := l.writes(testcluster.BerthUser); err != nil || quietErr != nil {
			return errors.Join(err, quietErr)
		}
		took, err := l.clock(&argocd.ApplicationList{}, "", count, isDeletion, func() error {
			return each(count, func(i int) error { return l.bare.Delete(l.ctx, applicationNamed(name(i))) })
		})
		if err != nil {
			return err
		}
		l.results.add(figure, "Berth", took.Seconds())
		if err := l.plainDeletes(figure, fmt.Sprint("plain-", run), count); err != nil {
			return err
		}
	}
	return nil
}

// plainDeletes is the floor: namespaces that hold one Secret each, as a preview's does.
func (l *lab) plainDeletes(figure, stem string, count int) error {
	namespaces, err := l.targets(stem, count)
	if err != nil {
		return err
	}
	err = each(count, func(i int) error {
		return l.admin.Create(l.ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespaces[i].Name, Name: "plain"}, Data: payload(2 * kibibyte)})
	})
	if _, quietErr := l.writes(testcluster.BerthUser); err != nil || quietErr != nil {
		return errors.Join(err, quietErr)
	}
	took, err := l.clock(&corev1.NamespaceList{}, "", count, isDeletion, func() error {
		return each(count, func(i int) error { return l.bare.Delete(l.ctx, namespaces[i]) })
	})
	if err == nil {
		l.results.add(figure, floor, took.Seconds())
	}
	return err
}
