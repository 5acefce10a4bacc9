package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

const (
	concurrentLists  = 4
	triesPerPage     = 3
	discoveryTimeout = 30 * time.Second
)

// ObjectLister lists the metadata of objects of any kind in a namespace. It is
// the only user of discovery, and asks only when it meets a kind that it does not know.
type ObjectLister struct {
	discovery discovery.DiscoveryInterface
	metadata  metadata.Interface
	config    *rest.Config

	mu     sync.Mutex
	served servedKinds
}

// servedKinds is the result of one discovery.
type servedKinds struct {
	startedAt time.Time
	// resources has an empty entry for a kind that deleting a namespace does not touch.
	resources map[schema.GroupKind]schema.GroupVersionResource
	// failedGroups are the API groups whose discovery failed, so their kinds are unknown.
	failedGroups map[string]error
}

// NewObjectLister makes an ObjectLister, and sends no request yet.
func NewObjectLister(config *rest.Config) (*ObjectLister, error) {
	bounded := rest.CopyConfig(config)
	bounded.Timeout = discoveryTimeout
	discoveryClient, discoveryErr := discovery.NewDiscoveryClientForConfig(bounded)
	metadataClient, metadataErr := metadata.NewForConfig(bounded)
	return &ObjectLister{discovery: discoveryClient, metadata: metadataClient, config: config}, errors.Join(discoveryErr, metadataErr)
}

// Metadata is its client, for any resource.
func (l *ObjectLister) Metadata() metadata.Interface { return l.metadata }

// Visitor is called for one object at a time.
type Visitor func(schema.GroupKind, *metav1.ObjectMeta)

// List visits the objects of some kinds. A kind that is no longer served has none.
func (l *ObjectLister) List(ctx context.Context, namespace string, kinds []schema.GroupKind, visit Visitor) error {
	if len(kinds) == 0 {
		return nil
	}
	served, err := l.discover(func(known servedKinds) bool { return known.hasAll(kinds) })
	if err != nil {
		return err
	}
	for _, kind := range kinds {
		_, known := served.resources[kind]
		groupErr := served.failedGroups[kind.Group]
		if !known && groupErr != nil {
			return fmt.Errorf("cannot list each %s in namespace %s: API group %s does not answer: %w",
				kind.Kind, namespace, kind.Group, groupErr)
		}
	}
	return l.list(ctx, namespace, served, kinds, visit)
}

// ListEveryKind visits all that deleting the namespace would delete, Events aside.
func (l *ObjectLister) ListEveryKind(ctx context.Context, namespace string, visit Visitor) error {
	served, err := l.discover(func(servedKinds) bool { return false })
	if err != nil {
		return err
	}
	if err := served.incomplete(namespace); err != nil {
		return err
	}
	return l.list(ctx, namespace, served, served.allButEvents(), visit)
}

// ListAsManyKindsAsAnswer is ListEveryKind for a report: it visits the other kinds before it fails for an API group that is down.
func (l *ObjectLister) ListAsManyKindsAsAnswer(ctx context.Context, namespace string, visit Visitor) error {
	served, err := l.discover(func(servedKinds) bool { return false })
	if err != nil {
		return err
	}
	return cmp.Or(l.list(ctx, namespace, served, served.allButEvents(), visit), served.incomplete(namespace))
}

// FailedGroups are the API groups that do not answer now, by name.
func (l *ObjectLister) FailedGroups() ([]string, error) {
	served, err := l.discover(func(servedKinds) bool { return false })
	return slices.Sorted(maps.Keys(served.failedGroups)), err
}

// incomplete is nil if every API group has answered.
func (s servedKinds) incomplete(namespace string) error {
	if len(s.failedGroups) == 0 {
		return nil
	}
	group := slices.Min(slices.Collect(maps.Keys(s.failedGroups)))
	return fmt.Errorf("cannot list every kind in %s: API group %s does not answer: %w", describeScope(namespace), group, s.failedGroups[group])
}

func (s servedKinds) allButEvents() []schema.GroupKind {
	var kinds []schema.GroupKind
	for kind := range s.resources {
		isEvent := kind.Kind == "Event" && (kind.Group == "" || kind.Group == "events.k8s.io")
		if !isEvent {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func describeScope(namespace string) string {
	if namespace == metav1.NamespaceAll {
		return "the cluster"
	}
	return "namespace " + namespace
}

func (s servedKinds) hasAll(kinds []schema.GroupKind) bool {
	return !slices.ContainsFunc(kinds, func(kind schema.GroupKind) bool {
		_, known := s.resources[kind]
		return !known
	})
}

// discover runs discovery, unless the cached result is sufficient. Callers that
// arrive while one discovery runs share the result of the next.
func (l *ObjectLister) discover(isSufficient func(servedKinds) bool) (servedKinds, error) {
	calledAt := time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	if isSufficient(l.served) || l.served.startedAt.After(calledAt) {
		return l.served, nil
	}
	served := servedKinds{
		startedAt:    time.Now(),
		resources:    map[schema.GroupKind]schema.GroupVersionResource{},
		failedGroups: map[string]error{},
	}
	lists, err := l.discovery.ServerPreferredResources()
	failures, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		return served, fmt.Errorf("cannot discover the kinds that the cluster serves: %w", err)
	}
	for version, failure := range failures {
		served.failedGroups[version.Group] = failure
	}
	for _, list := range lists {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return served, err
		}
		for _, resource := range list.APIResources {
			kind := schema.GroupKind{Group: version.Group, Kind: resource.Kind}
			stored := resource.Namespaced && slices.Contains(resource.Verbs, "list") && slices.Contains(resource.Verbs, "delete")
			isSubresource := strings.Contains(resource.Name, "/")
			if stored && !isSubresource {
				served.resources[kind] = version.WithResource(resource.Name)
			} else if _, known := served.resources[kind]; !known {
				served.resources[kind] = schema.GroupVersionResource{}
			}
		}
	}
	l.served = served
	return served, nil
}

func (l *ObjectLister) list(ctx context.Context, namespace string, served servedKinds, kinds []schema.GroupKind, visit Visitor) error {
	var visitMu sync.Mutex
	var lists errgroup.Group
	lists.SetLimit(concurrentLists)
	// The first failure in the kinds' order is reported, so that the message stays the same from try to try.
	kinds = slices.SortedFunc(slices.Values(kinds), func(a, b schema.GroupKind) int { return strings.Compare(a.String(), b.String()) })
	failures := make([]error, len(kinds))
	for i, kind := range kinds {
		resource := served.resources[kind]
		if resource.Empty() {
			continue
		}
		lists.Go(func() error {
			err := l.listResource(ctx, namespace, resource, func(object *metav1.ObjectMeta) {
				visitMu.Lock()
				defer visitMu.Unlock()
				visit(kind, object)
			})
			if err != nil {
				failures[i] = fmt.Errorf("cannot list each %s in %s: %w", kind.Kind, describeScope(namespace), err)
			}
			return err
		})
	}
	if lists.Wait() == nil {
		return nil
	}
	return failures[slices.IndexFunc(failures, func(err error) bool { return err != nil })]
}

func (l *ObjectLister) listResource(
	ctx context.Context, namespace string, resource schema.GroupVersionResource, visit func(*metav1.ObjectMeta),
) error {
	return ReadPages(ctx, false, func(ctx context.Context, options metav1.ListOptions) (string, error) {
		// A teardown lists dozens of kinds. Unless each is tried again by itself, a flaky API server lets no such round succeed.
		mayBeTransient := func(err error) bool {
			return ctx.Err() == nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) && !errors.Is(err, ErrReplyTooLarge)
		}
		var page *metav1.PartialObjectMetadataList
		var err error
		for range triesPerPage {
			if page, err = l.metadata.Resource(resource).Namespace(namespace).List(ctx, options); err == nil || !mayBeTransient(err) {
				break
			}
		}
		if apierrors.IsNotFound(err) {
			// The kind is gone, or has moved to another version. The next try runs discovery again.
			l.invalidateDiscovery()
		}
		if err != nil {
			return "", err
		}
		for i := range page.Items {
			visit(&page.Items[i].ObjectMeta)
		}
		return page.Continue, nil
	})
}

func (l *ObjectLister) invalidateDiscovery() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.served = servedKinds{}
}
