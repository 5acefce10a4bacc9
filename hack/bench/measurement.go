package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// newNamespaceSamples is how many new namespaces one run times.
const newNamespaceSamples = 41

// measurement is one run of one subject.
type measurement struct {
	*environment
	subject
	// targets is the number of namespaces that get a copy, on each destination.
	targets int
	// size is that of the Secret, in bytes. Zero means 2 KiB.
	size int
	// figure names a result in the table. If it is nil, none is recorded.
	figure func(string) string

	source *corev1.Secret
	// running is nil for the floor.
	running    *program
	peakMemory float64
	// written is the subject's writes so far, as last counted.
	written int
	// addedTargets are the namespaces that this run has created.
	addedTargets []*corev1.Namespace
}

func prefixed(prefix string) func(string) string {
	return func(figure string) string { return prefix + figure }
}

func (m *measurement) record(figure string, sample float64) {
	if m.figure != nil {
		m.results.add(m.figure(figure), m.name, sample)
	}
}

func (m *measurement) run(phases ...func() error) error {
	if err := m.startSubject(); err != nil {
		return err
	}
	// This also waits until the writes of the start-up, or of the reset before it, have ended.
	_, err := m.newWrites()
	for _, phase := range phases {
		if err == nil {
			err = phase()
		}
	}
	if err := errors.Join(err, m.stopSubject()); err != nil {
		return fmt.Errorf("%s: %w", m.name, err)
	}
	if m.peakMemory > 0 {
		m.record("peak memory, MiB", m.peakMemory)
	}
	unlabel := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":null}}`))
	resetErr := m.reset()
	unlabelErr := inParallel(len(m.addedTargets), func(i int) error { return m.admin.Patch(m.ctx, m.addedTargets[i], unlabel) })
	return errors.Join(resetErr, unlabelErr)
}

func (m *measurement) startSubject() (err error) {
	if m.subject.start != nil {
		m.running, err = m.subject.start()
	}
	return err
}

func (m *measurement) stopSubject() error {
	if m.running == nil {
		return nil
	}
	peakMemory, err := m.running.peakMemory()
	m.running.Kill()
	m.running = nil
	m.peakMemory = max(m.peakMemory, peakMemory)
	return err
}

func (m *measurement) newWrites() (float64, error) {
	before := m.written
	var err error
	m.written, err = m.settledWrites(m.users...)
	return float64(m.written - before), err
}

// fanOutAndRotate times the first fan-out and a rotation.
func (m *measurement) fanOutAndRotate() error {
	m.source = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: secretName}}
	var writes float64
	for _, step := range []struct {
		figure string
		action func(*corev1.Secret) error
	}{{"first fan-out, s", m.share}, {"rotation, s", m.rotate}} {
		m.source.Data = payload(cmp.Or(m.size, 2*kibibyte))
		took, err := m.timeUntilCopies(m.source, m.targets, func() error { return step.action(m.source) })
		if err != nil {
			return err
		}
		m.record(step.figure, took.Seconds())
		count, err := m.newWrites()
		if err != nil {
			return err
		}
		writes += count
	}
	if m.running != nil {
		m.record("writes per copy", writes/float64(2*m.targets*len(m.destinations)))
	}
	return nil
}

// addNamespaces creates namespaces one at a time, each once the cluster is at rest again.
func (m *measurement) addNamespaces() error {
	var samples []float64
	for range newNamespaceSamples {
		target := newTarget("late-" + strings.ToLower(rand.Text()))
		took, err := m.timeUntilCopies(m.source, 1, func() error { return m.addTarget(m.source, target) })
		if err != nil {
			return err
		}
		m.addedTargets = append(m.addedTargets, target)
		samples = append(samples, milliseconds(took))
	}
	m.record("new namespace to its copy, ms", median(samples))
	_, err := m.newWrites()
	return err
}

func (m *measurement) restart() error {
	if m.running == nil {
		return nil
	}
	if err := errors.Join(m.stopSubject(), m.startSubject()); err != nil {
		return err
	}
	writes, err := m.newWrites()
	m.record("writes after a restart", writes)
	return err
}
