package main

import (
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// tenants measures a rotation of one copy, without and with the largest Secrets that a tenant can put in Berth's way.
func tenants(env *environment) error {
	names, err := env.createOtherNamespaces("tenant", 2)
	if err != nil {
		return err
	}
	source, err := env.createRule("rotated", names[0])
	if err != nil {
		return err
	}
	measure := func(prefix string) error {
		for range env.runs {
			m := &measurement{environment: env, subject: env.berthSubject(), figure: prefixed(prefix)}
			if err := m.run(func() error { return m.rotateOften(source) }); err != nil {
				return err
			}
		}
		return nil
	}
	if err := measure("quiet tenant: "); err != nil {
		return err
	}
	if err := env.createHostileSecrets(names[1]); err != nil {
		return err
	}
	return measure("hostile tenant: ")
}

func (env *environment) createHostileSecrets(namespace string) error {
	const ignoredSources = 20
	selector := strings.Repeat("team=web,", 250_000/len("team=web,"))
	return inParallel(ignoredSources+env.namespaces, func(i int) error {
		meta := metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("hostile-", i)}
		if i < ignoredSources {
			meta.Labels = map[string]string{v1alpha1.LabelShare: "true"}
			meta.Annotations = map[string]string{v1alpha1.AnnotationNamespaceSelector: selector}
		} else {
			meta.Labels = map[string]string{v1alpha1.LabelCopy: "true"}
			meta.Annotations = map[string]string{v1alpha1.AnnotationLocation: namespace + "/" + meta.Name, "padding": strings.Repeat("x", 255*kibibyte)}
		}
		return env.admin.Create(env.ctx, &corev1.Secret{ObjectMeta: meta})
	})
}

func (m *measurement) rotateOften(source *corev1.Secret) error {
	const rotations = 40
	m.record("until ready, s", m.running.startUp.Seconds())
	before, beforeErr := m.running.metric("process_cpu_seconds_total")
	var samples []float64
	for range rotations {
		took, err := m.timeRotation(source, 1)
		if err != nil {
			return err
		}
		samples = append(samples, milliseconds(took))
	}
	after, afterErr := m.running.metric("process_cpu_seconds_total")
	m.record("rotation of one copy, ms", median(samples))
	m.record("CPU for that rotation, ms", (after-before)*1000/rotations)
	return errors.Join(beforeErr, afterErr)
}
