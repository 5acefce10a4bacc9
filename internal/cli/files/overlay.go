package files

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/manifest"
)

// Overlay is a client whose reads show the applied objects in place of the cluster's.
type Overlay struct {
	client.WithWatch
	Files   Summary
	objects map[schema.GroupVersionKind]map[client.ObjectKey]client.Object
	// uninstalled are the kinds whose CRD is only made up.
	uninstalled sets.Set[schema.GroupVersionKind]
	// stored counts the objects, to give each a UID and a resource version of its own.
	stored int
}

func newOverlay(c client.WithWatch) *Overlay {
	return &Overlay{
		WithWatch: c, Files: Summary{Applied: []inspect.Object{}, Ignored: []inspect.Object{}, Unchecked: []inspect.Object{}},
		objects: map[schema.GroupVersionKind]map[client.ObjectKey]client.Object{}, uninstalled: sets.New[schema.GroupVersionKind](),
	}
}

// store gives an object the metadata that the API server would. live is the object that it replaces, or nil.
func (o *Overlay) store(kind schema.GroupVersionKind, object, live client.Object) {
	o.stored++
	if live == nil {
		object.SetUID(types.UID(fmt.Sprint("not-yet-created-", o.stored)))
		object.SetResourceVersion(strconv.Itoa(o.stored))
		object.SetCreationTimestamp(metav1.Now().Rfc3339Copy())
		object.SetGeneration(1)
	} else {
		object.SetUID(live.GetUID())
		object.SetResourceVersion(live.GetResourceVersion())
		object.SetCreationTimestamp(live.GetCreationTimestamp())
	}
	if o.objects[kind] == nil {
		o.objects[kind] = map[client.ObjectKey]client.Object{}
	}
	o.objects[kind][client.ObjectKeyFromObject(object)] = object
	account := client.ObjectKey{Namespace: object.GetName(), Name: "default"}
	if kind == namespaceKind && live == nil && o.objects[manifest.ServiceAccount][account] == nil {
		o.store(manifest.ServiceAccount, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: account.Namespace, Name: account.Name}}, nil)
	}
}

func (o *Overlay) addCRD(kind schema.GroupVersionKind, name string) {
	o.uninstalled.Insert(kind)
	o.store(kube.CRD, &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: name}}, nil)
}

// read is nil if there is no such object, and NotFound if there is no such kind. It lists by name, since a plan needs no right to get.
func (o *Overlay) read(ctx context.Context, kind schema.GroupVersionKind, key client.ObjectKey) (client.Object, error) {
	empty, err := kube.Scheme().New(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err != nil {
		return nil, err
	}
	list, _ := empty.(client.ObjectList)
	if err := o.List(ctx, list, client.InNamespace(key.Namespace), client.MatchingFields{metav1.ObjectNameField: key.Name}); err != nil {
		return nil, err
	}
	items, err := meta.ExtractList(list)
	if err != nil || len(items) == 0 {
		return nil, err
	}
	object, _ := items[0].(client.Object)
	return object, nil
}

// Get is part of client.Reader.
func (o *Overlay) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	kind, err := o.GroupVersionKindFor(into)
	if err != nil {
		return err
	}
	object := o.objects[kind][key]
	if object == nil {
		return o.WithWatch.Get(ctx, key, into, options...)
	}
	data, err := json.Marshal(object)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// List is part of client.Reader. The applied objects come with the last page.
func (o *Overlay) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	kind, err := o.GroupVersionKindFor(list)
	if err != nil {
		return err
	}
	kind.Kind = strings.TrimSuffix(kind.Kind, "List")
	if o.uninstalled.Has(kind) {
		list.SetResourceVersion("1")
	} else if err := o.WithWatch.List(ctx, list, options...); err != nil || len(o.objects[kind]) == 0 {
		return err
	}
	items, err := meta.ExtractListWithAlloc(list)
	if err != nil {
		return err
	}
	items = slices.DeleteFunc(items, func(item runtime.Object) bool {
		object, _ := item.(client.Object)
		return o.objects[kind][client.ObjectKeyFromObject(object)] != nil
	})
	selects, err := selectorOf((&client.ListOptions{}).ApplyOptions(options))
	if err != nil {
		return err
	}
	_, onlyMetadata := list.(*metav1.PartialObjectMetadataList)
	for _, object := range o.objects[kind] {
		switch {
		case list.GetContinue() != "" || !selects(object):
		case onlyMetadata:
			items = append(items, meta.AsPartialObjectMetadata(object).DeepCopy())
		default:
			items = append(items, object.DeepCopyObject())
		}
	}
	return meta.SetList(list, items)
}

func selectorOf(options *client.ListOptions) (func(client.Object) bool, error) {
	raw := options.AsListOptions()
	byLabel, labelErr := labels.Parse(raw.LabelSelector)
	byField, fieldErr := fields.ParseSelector(raw.FieldSelector)
	return func(object client.Object) bool {
		inNamespace := options.Namespace == "" || options.Namespace == object.GetNamespace()
		return inNamespace && byLabel.Matches(labels.Set(object.GetLabels())) && byField.Matches(fields.Set{metav1.ObjectNameField: object.GetName()})
	}, errors.Join(labelErr, fieldErr)
}
