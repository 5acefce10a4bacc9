package e2e_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/e2e/stack"
)

// spoke is another cluster, with its administrator's client.
type spoke struct {
	*stack.Spoke
	kube client.Client
}

// startSpoke registers a new cluster until the test ends.
func startSpoke(t *testing.T, suffix string) spoke {
	t.Helper()
	started, err := cluster.StartSpoke(t.Context(), suffix)
	must(t, err)
	t.Cleanup(func() {
		logBerthOnFailure(t, started.Name)
		defer func() { must(t, started.Stop()) }()
		must(t, kube.Delete(context.Background(), started.Secret))
	})
	admin, err := client.New(started.Admin.Config, client.Options{})
	must(t, err)
	return spoke{Spoke: started, kube: admin}
}

// awaitEvent waits for an Event that is stored on this cluster, about that very Namespace.
func (s spoke) awaitEvent(t *testing.T, namespace *corev1.Namespace, reason string) {
	t.Helper()
	await(t, fmt.Sprintf("an Event on %s/%s", s.Name, namespace.Name), func() error {
		var events corev1.EventList
		err := s.kube.List(t.Context(), &events, client.InNamespace("default"), client.MatchingFields{"involvedObject.uid": string(namespace.UID)})
		if err != nil {
			return err
		}
		var reasons []string
		for _, event := range events.Items {
			reasons = append(reasons, event.Reason)
		}
		if !slices.Contains(reasons, reason) {
			return fmt.Errorf("%s is not among %q", reason, reasons)
		}
		return nil
	})
}

// remotePreview is a preview whose Application alone is on the hub.
type remotePreview struct {
	on         spoke
	app        *argov1.Application
	namespace  *corev1.Namespace
	copy       *corev1.Secret
	deployment *appsv1.Deployment
}

// awaitPreview waits for the Application to be open on this cluster, with a copy of source.
func (s spoke) awaitPreview(t *testing.T, name string, source *corev1.Secret, checks ...func(*argov1.Application) error) remotePreview {
	t.Helper()
	app := awaitObject(t, argoNamespace, name, append(checks, held, synced)...)
	namespace := app.Spec.Destination.Namespace
	return remotePreview{
		on:         s,
		app:        app,
		namespace:  awaitObjectOn(t, s.kube, "", namespace, claimed),
		copy:       awaitObjectOn(t, s.kube, namespace, source.Name, copyOf(source)),
		deployment: awaitObjectOn[appsv1.Deployment](t, s.kube, namespace, "web"),
	}
}

func copyOf(source *corev1.Secret) func(*corev1.Secret) error {
	return func(secret *corev1.Secret) error {
		if secret.Type != source.Type || !slices.Equal(secret.Data[corev1.DockerConfigJsonKey], source.Data[corev1.DockerConfigJsonKey]) {
			return fmt.Errorf("it has type %s and data %q", secret.Type, secret.Data)
		}
		return nil
	}
}

// runHook completes the PostDelete hook, which must still have its namespace and pull secret.
func (p remotePreview) runHook(t *testing.T) {
	t.Helper()
	job := awaitObjectOn[batchv1.Job](t, p.on.kube, p.namespace.Name, "farewell")
	letBerthCatchUp(t)
	expectIntactOn(t, p.on.kube, p.namespace, p.copy)
	completeJob(t, p.on.kube, job)
}

// awaitClosed waits for the Application to go, which must outlast its namespace. Two clusters'
// revisions have no order, but a namespace stays Terminating for much longer than one poll.
func (p remotePreview) awaitClosed(t *testing.T) {
	t.Helper()
	awaitGone(t, p.app)
	err := p.on.kube.Get(t.Context(), client.ObjectKeyFromObject(p.namespace), &corev1.Namespace{})
	if !apierrors.IsNotFound(err) {
		t.Errorf("Application %s went before its namespace (error %v); its Events are %q", p.app.Name, err, describeEvents(p.app))
	}
}
