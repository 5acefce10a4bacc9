package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	listersv1 "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// berthEvents is a cache, since the API server reads every Event to answer a list.
var berthEvents listersv1.EventLister

func watchEvents(ctx context.Context) error {
	clientset, err := kubernetes.NewForConfig(cluster.Admin.Config)
	if err != nil {
		return err
	}
	source := cache.NewListWatchFromClient(clientset.CoreV1().RESTClient(), "events", corev1.NamespaceAll,
		fields.OneTermEqualSelector("reportingComponent", "berth"))
	informer := cache.NewSharedIndexInformer(source, &corev1.Event{}, 0, cache.Indexers{})
	berthEvents = listersv1.NewEventLister(informer.GetIndexer())
	go informer.Run(ctx.Done())
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		return errors.New("stopped before the Events were listed")
	}
	return nil
}

// eventsAbout returns Berth's Events about that very object, oldest first.
func eventsAbout(object client.Object) []*corev1.Event {
	events, _ := berthEvents.List(labels.Everything()) // A cache cannot fail to list.
	events = slices.DeleteFunc(events, func(event *corev1.Event) bool { return event.InvolvedObject.UID != object.GetUID() })
	slices.SortFunc(events, func(a, b *corev1.Event) int { return a.EventTime.Compare(b.EventTime.Time) })
	return events
}

func describeEvents(object client.Object) []string {
	var lines []string
	for _, event := range eventsAbout(object) {
		lines = append(lines, fmt.Sprintf("%s %s: %s", event.Type, event.Reason, event.Message))
	}
	return lines
}

// findEvent fails unless one Event has that type and reason, and mentions all that is given.
func findEvent(object client.Object, eventType, reason string, mentions ...string) error {
	for _, event := range eventsAbout(object) {
		incomplete := slices.ContainsFunc(mentions, func(mention string) bool { return !strings.Contains(event.Message, mention) })
		if event.Type == eventType && event.Reason == reason && !incomplete {
			return nil
		}
	}
	return fmt.Errorf("no %s %s that mentions %q is among %q", eventType, reason, mentions, describeEvents(object))
}

func awaitEvent(t *testing.T, object client.Object, reason string, mentions ...string) {
	t.Helper()
	await(t, "an Event on "+object.GetName(), func() error { return findEvent(object, corev1.EventTypeNormal, reason, mentions...) })
}

func awaitWarning(t *testing.T, object client.Object, reason string, mentions ...string) {
	t.Helper()
	await(t, "a Warning on "+object.GetName(), func() error { return findEvent(object, corev1.EventTypeWarning, reason, mentions...) })
}

// expectNoEvent proves something only after a later Event has been awaited.
func expectNoEvent(t *testing.T, object client.Object, reason string) {
	t.Helper()
	for _, event := range eventsAbout(object) {
		if event.Reason == reason {
			t.Errorf("%T %s got the Event %s: %s", object, object.GetName(), reason, event.Message)
		}
	}
}
