package main

import (
	"crypto/rand"
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// previewsDuring times new Applications to their copy of a Secret, in milliseconds, for as long as some other work lasts.
func (env *environment) previewsDuring(shared *corev1.Secret, work func() (time.Duration, error)) (took time.Duration, samples []float64, err error) {
	done := make(chan error, 1)
	var workTook time.Duration
	go func() {
		var err error
		workTook, err = work()
		done <- err
	}()
	for {
		select {
		case err := <-done:
			if err == nil && len(samples) == 0 {
				err = errors.New("the work was over before a preview could be timed; use more -namespaces")
			}
			return workTook, samples, err
		case <-time.After(500 * time.Millisecond):
		}
		name := "preview-" + strings.ToLower(rand.Text())
		sample, err := env.timeUntilCopies(shared, 1, func() error { return env.createApplication(name, 0) })
		if err != nil {
			return 0, nil, err
		}
		samples = append(samples, milliseconds(sample))
	}
}
