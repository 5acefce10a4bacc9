package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// scale is fanOut at ten times the size, with an Application of 20 KiB in every fifth namespace.
func scale(env *environment) error {
	const resourcesIn20KiB = 100
	targets, err := env.createTargets("target", 10*env.namespaces)
	if err != nil {
		return err
	}
	apps := targets[:len(targets)/5]
	progress(fmt.Sprintf("creating %d Applications", len(apps)))
	preview := sharedSecret("preview")
	if err := env.admin.Create(env.ctx, preview); err != nil {
		return err
	}
	err = inParallel(len(apps), func(i int) error { return env.createApplication(apps[i].Name, resourcesIn20KiB) })
	if err != nil {
		return err
	}
	figure := prefixed("ten times the size: ")
	for range env.runs {
		berth := &measurement{environment: env, subject: env.berthSubject(), targets: len(targets), figure: figure}
		err := berth.run(berth.fanOutAndRotate,
			func() error { return berth.previewsDuringRotation(preview) },
			func() error { return berth.statusWrites(apps) },
			berth.restart)
		if err != nil {
			return err
		}
		baseline := &measurement{environment: env, subject: env.floorSubject(targets), targets: len(targets), figure: figure}
		if err := baseline.run(baseline.fanOutAndRotate); err != nil {
			return err
		}
	}
	return nil
}

// previewsDuringRotation times new Applications to their copy, for as long as a rotation lasts.
func (m *measurement) previewsDuringRotation(shared *corev1.Secret) error {
	m.source.Data = payload(2 * kibibyte)
	rotation, samples, err := m.previewsDuring(shared, func() (time.Duration, error) {
		return m.timeUntilCopies(m.source, m.targets, func() error { return m.rotate(m.source) })
	})
	if err != nil {
		return err
	}
	m.record("rotation beside new previews, s", rotation.Seconds())
	m.record("new preview during a rotation, median, ms", median(samples))
	m.record("new preview during a rotation, slowest, ms", slices.Max(samples))
	_, err = m.newWrites()
	return err
}

// statusWrites updates each Application's status, as Argo CD does every few minutes.
func (m *measurement) statusWrites(apps []*corev1.Namespace) error {
	before, err := m.running.reconciles()
	if err != nil {
		return err
	}
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":{"reconciledAt":%q}}`, time.Now().UTC().Format(time.RFC3339)))
	if err := inParallel(len(apps), func(i int) error { return m.admin.Patch(m.ctx, applicationNamed(apps[i].Name), patch) }); err != nil {
		return err
	}
	writes, writesErr := m.newWrites()
	after, err := m.running.reconciles()
	m.record("reconciles for Argo CD's status writes", after-before)
	m.record("writes for Argo CD's status writes", writes)
	return errors.Join(writesErr, err)
}
