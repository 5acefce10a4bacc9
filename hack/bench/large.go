package main

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/testcluster"
)

// largeSecrets measures the memory for Secrets of nearly the largest size: first as copies, then as strangers with the target's name.
func largeSecrets(env *environment) error {
	const size = 1000 * kibibyte
	targets, err := env.createTargets("target", env.namespaces/5)
	if err != nil {
		return err
	}
	// There is one run, since more would fill etcd.
	for _, s := range env.contenders() {
		m := &measurement{environment: env, subject: s, targets: len(targets), size: size, figure: prefixed("large copies: ")}
		if err := m.run(m.fanOutAndRotate, m.restart, m.commands); err != nil {
			return err
		}
	}

	others, err := env.createOtherNamespaces("other", len(targets))
	if err != nil {
		return err
	}
	for _, s := range env.contenders() {
		err := inParallel(len(others), func(i int) error {
			return env.admin.Create(env.ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: others[i], Name: secretName}, Data: payload(size)})
		})
		if err != nil {
			return err
		}
		m := &measurement{environment: env, subject: s, targets: len(targets), figure: prefixed("large strangers: ")}
		if err := m.run(m.fanOutAndRotate, m.restart, m.commands); err != nil {
			return err
		}
	}
	return nil
}

func (m *measurement) commands() error {
	if !slices.Contains(m.users, testcluster.BerthUser) {
		return nil
	}
	_, peakMemory, err := m.runCommands("target-0")
	m.record("peak memory of a command, MiB", peakMemory)
	return err
}

// largeApplications measures what one teardown reads beside many large Applications.
func largeApplications(env *environment) error {
	const resourcesIn200KiB = 1000
	count := env.namespaces * 3 / 10
	err := inParallel(count, func(i int) error { return env.createApplication(fmt.Sprint("large-", i), resourcesIn200KiB) })
	if err != nil {
		return err
	}
	shared := sharedSecret(secretName)
	berth, err := env.startBerth()
	if err != nil {
		return err
	}
	defer berth.Kill()
	// A copy follows its Application's finalizer, whose reply and watch event must not count as the teardown's.
	if _, err := env.timeUntilCopies(shared, count, func() error { return env.admin.Create(env.ctx, shared) }); err != nil {
		return err
	}
	for run := range env.runs {
		name := fmt.Sprint("preview-", run)
		createErr := env.createApplication(name, 0)
		_, settleErr := env.settledWrites(testcluster.BerthUser)
		before, readErr := procValue(berth.Pid(), "io", "rchar:")
		if err := errors.Join(createErr, settleErr, readErr); err != nil {
			return err
		}
		_, deleteErr := env.timeUntil(&argocd.ApplicationList{}, "", 1, isDeletion, func() error { return env.admin.Delete(env.ctx, applicationNamed(name)) })
		after, readErr := procValue(berth.Pid(), "io", "rchar:")
		if err := errors.Join(deleteErr, readErr); err != nil {
			return err
		}
		env.results.add("large Applications: read for one teardown, MiB", "Berth", (after-before)/kibibyte/kibibyte)
	}
	peakMemory, err := berth.peakMemory()
	env.results.add("large Applications: peak memory, MiB", "Berth", peakMemory)
	return err
}
