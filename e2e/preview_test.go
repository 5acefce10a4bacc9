package e2e_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/e2e/stack"
)

// preview is an Application that Argo CD has synced and Berth has seeded.
type preview struct {
	app        *argov1.Application
	namespace  *corev1.Namespace
	copy       *corev1.Secret
	deployment *appsv1.Deployment
}

// awaitPreview waits for a live Application of that name to be open and held by Berth.
func awaitPreview(t *testing.T, name string) preview {
	t.Helper()
	return awaitOpen(t, name, held)
}

func awaitOpen(t *testing.T, name string, checks ...func(*argov1.Application) error) preview {
	t.Helper()
	t.Cleanup(func() { logBerthOnFailure(t, name) })
	app := awaitObject(t, argoNamespace, name, append(checks, synced)...)
	namespace := app.Spec.Destination.Namespace
	return preview{
		app:        app,
		namespace:  awaitObject(t, "", namespace, claimed),
		copy:       awaitObject(t, namespace, pullSecret, equalsSource),
		deployment: awaitObject[appsv1.Deployment](t, namespace, "web"),
	}
}

// awaitClosed waits for the teardown, in which the Application must outlast its namespace.
func (p preview) awaitClosed(t *testing.T) {
	t.Helper()
	if namespace, app := awaitGone(t, p.namespace), awaitGone(t, p.app); app < namespace {
		t.Errorf("Application %s went at revision %d, before its namespace at %d", p.app.Name, app, namespace)
	}
}

func (p preview) expectIntact(t *testing.T) {
	t.Helper()
	expectIntact(t, p.namespace, p.copy, p.deployment)
}

// expectKept waits for Berth's decision to keep the namespace, which must mention all
// that is given. A namespace that goes instead fails the test at once.
func expectKept(t *testing.T, namespace *corev1.Namespace, mentions ...string) {
	t.Helper()
	await(t, "namespace "+namespace.Name+" to be kept", func() error {
		if slices.ContainsFunc(history.Of(namespace.UID), deleted) {
			t.Fatalf("namespace %s was deleted; its Events are %q", namespace.Name, describeEvents(namespace))
		}
		return findEvent(namespace, corev1.EventTypeNormal, "NamespaceKept", mentions...)
	})
	expectIntact(t, namespace)
}

func deleted(version stack.Version) bool { return version.Gone || version.DeletionTimestamp != nil }

func synced(app *argov1.Application) error {
	operation := describeOperation(app.Status.OperationState)
	switch {
	case app.DeletionTimestamp != nil:
		return fmt.Errorf("it is being deleted, with finalizers %q", app.Finalizers)
	case app.Status.Sync.Status != argov1.SyncStatusCodeSynced || app.Status.Sync.Revision != app.Spec.Source.TargetRevision:
		return fmt.Errorf("it is %q at %q, with conditions %v and operation %s", app.Status.Sync.Status, app.Status.Sync.Revision, app.Status.Conditions, operation)
	case app.Operation != nil:
		return fmt.Errorf("it is still syncing: %s", operation)
	}
	return nil
}

// succeeded is for an Application with hooks, which is Synced whether or not they ran.
func succeeded(app *argov1.Application) error {
	if operation := app.Status.OperationState; operation == nil || !operation.Phase.Successful() {
		return fmt.Errorf("its last operation is %s", describeOperation(operation))
	}
	return nil
}

func describeOperation(operation *argov1.OperationState) string {
	if operation == nil {
		return "none"
	}
	return fmt.Sprintf("%s since %s (%s)", operation.Phase, operation.StartedAt, operation.Message)
}

// startSync does what Argo CD's Sync button does.
func startSync(t *testing.T, app *argov1.Application) {
	t.Helper()
	change(t, app, func() {
		app.Operation = &argov1.Operation{
			Sync: &argov1.SyncOperation{Revision: app.Spec.Source.TargetRevision, SyncOptions: app.Spec.SyncPolicy.SyncOptions},
		}
		// Else Argo CD takes the last sync's results for this one's.
		app.Status.OperationState = nil
	})
}

func syncByHand(t *testing.T, app *argov1.Application) {
	t.Helper()
	startSync(t, app)
	// Argo CD 2.14 can overlook a sync that is asked for just as the last one ends, until its next refresh.
	overlookedAt := time.Now().Add(10 * time.Second)
	await(t, "the sync to start", func() error {
		if awaitObject[argov1.Application](t, argoNamespace, app.Name).Status.OperationState != nil {
			return nil
		}
		if time.Now().After(overlookedAt) {
			refresh(t, app, argov1.AnnotationKeyRefresh, string(argov1.RefreshTypeNormal))
		}
		return errors.New("it has no operation")
	})
	awaitObject(t, argoNamespace, app.Name, succeeded, synced)
}

func held(app *argov1.Application) error {
	if !slices.Contains(app.Finalizers, berthFinalizer) && !slices.Contains(app.Finalizers, generatedFinalizer) {
		return fmt.Errorf("no finalizer of Berth's is among %q", app.Finalizers)
	}
	return nil
}

func claimed(namespace *corev1.Namespace) error {
	if namespace.DeletionTimestamp != nil || namespace.Labels["berth.dev/claimed"] != "true" || namespace.Annotations["berth.dev/record"] == "" {
		return fmt.Errorf("it is %s, with labels %q and annotations %q", namespace.Status.Phase, namespace.Labels, namespace.Annotations)
	}
	return nil
}

func equalsSource(secret *corev1.Secret) error {
	if secret.Type != corev1.SecretTypeDockerConfigJson || string(secret.Data[corev1.DockerConfigJsonKey]) != dockerConfig {
		return fmt.Errorf("it has type %s and data %q", secret.Type, secret.Data)
	}
	return nil
}

var probes atomic.Int32

// letBerthCatchUp has Berth seed a new Application's namespace. It sees changes to
// Applications in order, so by then it has had its chance to act on earlier ones.
func letBerthCatchUp(t *testing.T) {
	t.Helper()
	probe := newApplication(fmt.Sprint("probe-", probes.Add(1)), web)
	probe.Spec.SyncPolicy = nil
	create(t, probe)
	awaitObject(t, probe.Name, pullSecret, equalsSource)
}

func logBerthOnFailure(t *testing.T, name string) {
	if !t.Failed() {
		return
	}
	for line := range strings.Lines(cluster.Berth.Output()) {
		if strings.Contains(line, name) {
			t.Log("berth:", strings.TrimSpace(line))
		}
	}
}
