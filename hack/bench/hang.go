package main

import (
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/test/testcluster"
)

// hangingWebhook times work in healthy namespaces, while each new Secret hangs for ten seconds in many others.
// Each run starts Berth afresh, and times a rotation just as three rules reach the sick namespaces, which is the worst moment.
func hangingWebhook(env *environment) error {
	err := inParallel(env.namespaces/5, func(i int) error {
		return env.admin.Create(env.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
			Name: fmt.Sprint("sick-", i), Labels: map[string]string{testcluster.HangingLabel: "true"},
		}})
	})
	healthy, healthyErr := env.createOtherNamespaces("healthy", 1)
	source, ruleErr := env.createRule("rotated", healthy...)
	shared := sharedSecret("preview")
	if err := errors.Join(err, healthyErr, ruleErr, env.admin.Create(env.ctx, shared)); err != nil {
		return err
	}
	webhook, err := env.Hang(env.ctx, "CREATE", "secrets", 10*time.Second)
	if err != nil {
		return err
	}
	for run := 0; run < env.runs && err == nil; run++ {
		m := &measurement{environment: env, subject: env.berthSubject(), figure: prefixed("hanging webhook: ")}
		err = m.run(func() error { return m.workBesideSickNamespaces(run, source, shared) })
		err = errors.Join(err, env.admin.DeleteAllOf(env.ctx, &v1alpha1.SecretSync{}, client.HasLabels{testcluster.HangingLabel}))
	}
	return errors.Join(err, webhook.Remove(env.ctx))
}

func (m *measurement) workBesideSickNamespaces(run int, source, shared *corev1.Secret) error {
	for i := range 3 {
		name := fmt.Sprint("hanging-", i)
		err := m.admin.Create(m.ctx, &v1alpha1.SecretSync{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{testcluster.HangingLabel: "true"}},
			Spec: v1alpha1.SecretSyncSpec{
				SourceNamespace: shared.Namespace, SourceSecretName: shared.Name, TargetSecretName: name, TargetNamespaces: []string{"sick-*"},
			},
		})
		if err != nil {
			return err
		}
	}
	// The samples go on past the first timeouts, and so cover the retries too.
	var rotation, preview, teardown time.Duration
	for i, started := 0, time.Now(); time.Since(started) < 15*time.Second; i++ {
		name := fmt.Sprint("preview-", run, "-", i)
		rotated, rotateErr := m.timeRotation(source, 1)
		seeded, seedErr := m.timeUntilCopies(shared, 1, func() error { return m.createApplication(name, 0) })
		if err := errors.Join(rotateErr, seedErr); err != nil {
			return err
		}
		closed, err := m.timeUntil(&corev1.NamespaceList{}, "metadata.name="+name, 1, isTerminating, func() error {
			return m.admin.Delete(m.ctx, applicationNamed(name))
		})
		if err != nil {
			return err
		}
		rotation, preview, teardown = max(rotation, rotated), max(preview, seeded), max(teardown, closed)
		time.Sleep(500 * time.Millisecond)
	}
	m.record("slowest rotation elsewhere, s", rotation.Seconds())
	m.record("slowest new preview, s", preview.Seconds())
	m.record("slowest start of a teardown, s", teardown.Seconds())
	return nil
}

func isTerminating(event watch.Event) bool {
	ns, ok := event.Object.(*corev1.Namespace)
	return ok && ns.DeletionTimestamp != nil
}
