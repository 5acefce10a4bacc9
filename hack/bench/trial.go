package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const arrivals = 41

// trial is one run of one subject.
type trial struct {
	*lab
	subject
	targets int
	// figure names a result in the table. If it is nil, none is recorded.
	figure func(string) string

	source *corev1.Secret
	// running is nil for the floor.
	running *program
	peak    float64
	// written is the subject's writes so far, as last counted.
	written int
	late    []*corev1.Namespace
}

func (t *trial) record(figure string, sample float64) {
	if t.figure != nil {
		t.results.add(t.figure(figure), t.name, sample)
	}
}

func (t *trial) run(phases ...func() error) error {
	if err := t.launch(); err != nil {
		return err
	}
	// This also lets the start-up, or the reset before it, die down.
	_, err := t.newWrites()
	for _, phase := range phases {
		if err == nil {
			err = phase()
		}
	}
	if err := errors.Join(err, t.halt()); err != nil {
		return fmt.Errorf("%s: %w", t.name, err)
	}
	if t.peak > 0 {
		t.record("peak memory, MiB", t.peak)
	}
	unlabel := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":null}}`))
	return errors.Join(t.reset(), each(len(t.late), func(i int) error { return t.admin.Patch(t.ctx, t.late[i], unlabel) }))
}

func (t *trial) launch() (err error) {
	if t.subject.start != nil {
		t.running, err = t.subject.start()
	}
	return err
}

func (t *trial) halt() error {
	if t.running == nil {
		return nil
	}
	peak, err := t.running.peak()
	t.running.Kill()
	t.running, t.peak = nil, max(t.peak, peak)
	return err
}

func (t *trial) newWrites() (float64, error) {
	before := t.written
	var err error
	t.written, err = t.writes(t.user)
	return float64(t.written - before), err
}

// spread is the first fan-out and a rotation.
func (t *trial) spread() error {
	t.source = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: secretName}}
	var writes float64
	for _, step := range []struct {
		figure string
		action func(*corev1.Secret) error
	}{{"first fan-out, s", t.share}, {"rotation, s", t.rotate}} {
		t.source.Data = payload(2 * kibibyte)
		took, err := t.untilCopies(t.source, t.targets, func() error { return step.action(t.source) })
		if err != nil {
			return err
		}
		t.record(step.figure, took.Seconds())
		count, err := t.newWrites()
		if err != nil {
			return err
		}
		writes += count
	}
	if t.running != nil {
		t.record("writes per copy", writes/float64(2*t.targets))
	}
	return nil
}

// arrivals creates namespaces one at a time, each once the cluster is at rest again.
func (t *trial) arrivals() error {
	var samples []float64
	for range arrivals {
		target := newTarget("late-" + strings.ToLower(rand.Text()))
		took, err := t.untilCopies(t.source, 1, func() error { return t.arrive(t.source, target) })
		if err != nil {
			return err
		}
		t.late, samples = append(t.late, target), append(samples, milliseconds(took))
	}
	t.record("new namespace to its copy, ms", median(samples))
	_, err := t.newWrites()
	return err
}

func (t *trial) restart() error {
	if t.running == nil {
		return nil
	}
	if err := errors.Join(t.halt(), t.launch()); err != nil {
		return err
	}
	writes, err := t.newWrites()
	t.record("writes after a restart", writes)
	return err
}
