package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// scale is fanOut at ten times the size, with an Application of 20 KiB in every fifth namespace.
func scale(l *lab) error {
	const resourcesIn20KiB = 100
	targets, err := l.targets("target", 10*l.namespaces)
	if err != nil {
		return err
	}
	apps := targets[:len(targets)/5]
	progress(fmt.Sprintf("creating %d Applications", len(apps)))
	preview := sharedSecret("preview")
	err = errors.Join(l.admin.Create(l.ctx, preview), each(len(apps), func(i int) error { return l.application(apps[i].Name, resourcesIn20KiB) }))
	if err != nil {
		return err
	}
	figure := func(name string) string { return "ten times the size: " + name }
	for range l.runs {
		berth := &trial{lab: l, subject: l.berthSubject(), targets: len(targets), figure: figure}
		err := berth.run(berth.spread,
			func() error { return berth.previewsDuringRotation(preview) },
			func() error { return berth.statusWrites(apps) },
			berth.restart)
		if err != nil {
			return err
		}
		bare := &trial{lab: l, subject: l.floorSubject(targets), targets: len(targets), figure: figure}
		if err := bare.run(bare.spread); err != nil {
			return err
		}
	}
	return nil
}

// previewsDuringRotation times new Applications to their copy, for as long as a rotation lasts.
func (t *trial) previewsDuringRotation(shared *corev1.Secret) error {
	t.source.Data = payload(2 * kibibyte)
	rotated := make(chan error, 1)
	go func() {
		_, err := t.untilCopies(t.source, t.targets, func() error { return t.rotate(t.source) })
		rotated <- err
	}()
	var samples []float64
	for {
		select {
		case err := <-rotated:
			if err == nil && len(samples) == 0 {
				err = errors.New("the rotation was over before a preview could be timed; use more -namespaces")
			}
			if err != nil {
				return err
			}
			t.record("new preview during a rotation, median, ms", median(samples))
			t.record("new preview during a rotation, slowest, ms", slices.Max(samples))
			_, err = t.newWrites()
			return err
		case <-time.After(500 * time.Millisecond):
		}
		took, err := t.untilCopies(shared, 1, func() error { return t.application("preview-"+strings.ToLower(rand.Text()), 0) })
		if err != nil {
			return err
		}
		samples = append(samples, milliseconds(took))
	}
}

// statusWrites does to each Application what Argo CD does every few minutes.
func (t *trial) statusWrites(apps []*corev1.Namespace) error {
	before, err := t.running.passes()
	if err != nil {
		return err
	}
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":{"reconciledAt":%q}}`, time.Now().UTC().Format(time.RFC3339)))
	if err := each(len(apps), func(i int) error { return t.admin.Patch(t.ctx, applicationNamed(apps[i].Name), patch) }); err != nil {
		return err
	}
	writes, writesErr := t.newWrites()
	after, err := t.running.passes()
	t.record("reconciles for Argo CD's status writes", after-before)
	t.record("writes for Argo CD's status writes", writes)
	return errors.Join(writesErr, err)
}
