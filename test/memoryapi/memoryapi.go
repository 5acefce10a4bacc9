// Package memoryapi answers lists, watches and gets from memory, for the unit tests of
// the read side. Those decide when each event arrives and run under testing/synctest,
// and neither is possible with a real API server. It takes no writes: what Berth does
// to a cluster is tested on a real one.
package memoryapi

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Server is a client.WithWatch whose methods other than List, Watch and Get panic. The zero value is an empty cluster.
type Server struct {
	client.WithWatch

	mu         sync.Mutex
	version    int
	objects    []client.Object
	watches    []*openWatch
	paused     bool
	listErr    error
	watchErr   error
	lists      int
	duringList func()
}

type openWatch struct {
	selection
	events *watch.RaceFreeFakeWatcher
}

// Store adds or replaces an object, and gives it a resource version and, if it has none, a UID.
func (s *Server) Store(object client.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.version++
	object.SetResourceVersion(strconv.Itoa(s.version))
	if object.GetUID() == "" {
		object.SetUID(types.UID("uid-" + object.GetResourceVersion()))
	}
	before := s.take(object)
	s.objects = append(s.objects, clone(object))
	s.send(before, object)
}

// Remove deletes an object at once, whatever finalizers it has.
func (s *Server) Remove(object client.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.version++
	s.send(s.take(object), nil)
}

// PauseWatches makes the watches miss every change from now on, as ones that lag do.
func (s *Server) PauseWatches() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.paused = true
}

// ExpireWatches ends every watch with 410 Gone, and ends a pause.
func (s *Server) ExpireWatches() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.watches {
		w.events.Error(&apierrors.NewResourceExpired("too old resource version").ErrStatus)
	}
	s.paused = false
}

// FailLists makes every list fail, until it is called with nil.
func (s *Server) FailLists(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listErr = err
}

// FailWatches makes every new watch fail, until it is called with nil.
func (s *Server) FailWatches(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchErr = err
}

// DuringNextList runs change after the next list has been read and before its reply arrives.
func (s *Server) DuringNextList(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.duringList = change
}

// Lists counts the lists that were asked for.
func (s *Server) Lists() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lists
}

// OpenWatches counts the watches that have not been stopped.
func (s *Server) OpenWatches() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watches = slices.DeleteFunc(s.watches, func(w *openWatch) bool { return w.events.IsStopped() })
	return len(s.watches)
}

// List answers in one page.
func (s *Server) List(_ context.Context, list client.ObjectList, options ...client.ListOption) error {
	selected, err := selectionOf(list, options)
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.lists++
	var items []runtime.Object
	for _, object := range s.objects {
		if selected.has(object) {
			items = append(items, selected.present(object))
		}
	}
	list.SetResourceVersion(strconv.Itoa(max(s.version, 1)))
	s.version = max(s.version, 1)
	change, listErr := s.duringList, s.listErr
	s.duringList = nil
	s.mu.Unlock()

	if listErr != nil {
		return listErr
	}
	if change != nil {
		change()
	}
	return meta.SetList(list, items)
}

// Watch brings the changes from now on, whatever resource version it is asked for.
func (s *Server) Watch(ctx context.Context, list client.ObjectList, options ...client.ListOption) (watch.Interface, error) {
	selected, err := selectionOf(list, options)
	if err != nil {
		return nil, err
	}
	w := &openWatch{selection: selected, events: watch.NewRaceFreeFake()}
	context.AfterFunc(ctx, w.events.Stop)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watchErr != nil {
		return nil, s.watchErr
	}
	s.watches = append(s.watches, w)
	return w.events, nil
}

// Get reads one object.
func (s *Server) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, object := range s.objects {
		if typeName(object) == typeName(into) && client.ObjectKeyFromObject(object) == key {
			reflect.ValueOf(into).Elem().Set(reflect.ValueOf(clone(object)).Elem())
			return nil
		}
	}
	return apierrors.NewNotFound(schema.GroupResource{Resource: typeName(into)}, key.Name)
}

// take removes the stored object of the same type and name and returns it, or nil.
func (s *Server) take(like client.Object) client.Object {
	for i, object := range s.objects {
		if typeName(object) == typeName(like) && client.ObjectKeyFromObject(object) == client.ObjectKeyFromObject(like) {
			s.objects = slices.Delete(s.objects, i, i+1)
			return object
		}
	}
	return nil
}

// send tells each watch of a change. To a watch with a selector, an object that stops matching is deleted.
func (s *Server) send(before, after client.Object) {
	if s.paused {
		return
	}
	for _, w := range s.watches {
		if w.has(after) {
			w.events.Modify(w.present(after))
		} else if w.has(before) {
			last := w.present(before)
			last.SetResourceVersion(strconv.Itoa(s.version))
			w.events.Delete(last)
		}
	}
}

// selection is what a list or a watch asks for.
type selection struct {
	typeName, namespace string
	labels              labels.Selector
	fields              fields.Selector
	metadataOnly        bool
}

func selectionOf(list client.ObjectList, options []client.ListOption) (selection, error) {
	all := (&client.ListOptions{}).ApplyOptions(options)
	raw := all.AsListOptions()
	selected := selection{typeName: strings.TrimSuffix(typeName(list), "List"), namespace: all.Namespace}
	_, selected.metadataOnly = list.(*metav1.PartialObjectMetadataList)
	var err error
	selected.labels, err = labels.Parse(raw.LabelSelector)
	if err != nil {
		return selected, err
	}
	selected.fields, err = fields.ParseSelector(raw.FieldSelector)
	return selected, err
}

func (s selection) has(object client.Object) bool {
	if object == nil || typeName(object) != s.typeName || s.namespace != "" && object.GetNamespace() != s.namespace {
		return false
	}
	return s.labels.Matches(labels.Set(object.GetLabels())) && s.fields.Matches(fields.Set{metav1.ObjectNameField: object.GetName()})
}

// present is an object in the form that was asked for.
func (s selection) present(object client.Object) client.Object {
	if s.metadataOnly {
		return meta.AsPartialObjectMetadata(clone(object))
	}
	return clone(object)
}

func typeName(object runtime.Object) string {
	return cmp.Or(object.GetObjectKind().GroupVersionKind().Kind, reflect.TypeOf(object).Elem().Name())
}

func clone(object client.Object) client.Object {
	cloned, _ := object.DeepCopyObject().(client.Object)
	return cloned
}
