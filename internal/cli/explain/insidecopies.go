package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/manifest"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
)

// missingSecret is how the kubelet says that a container or a volume cannot be set up.
var missingSecret = regexp.MustCompile(`secret "([a-z0-9.-]+)" not found`)

// insideReader finds out which copies a namespace has or lacks. The role view may not list
// Secrets, so it also goes by the traces that they leave on ServiceAccounts, Pods and Events.
type insideReader struct {
	*Explanation
	client client.Reader
	copies map[seed.Key]Copy
	// secrets are the names of all Secrets, or nil if those cannot be listed.
	secrets sets.Set[string]
}

func (r *insideReader) read(ctx context.Context) error {
	err := errors.Join(
		r.tolerate(r.listCopies(ctx, manifest.Secret), "its Secrets, which you may not list; those above are known from ServiceAccounts, Pods and Events"),
		r.tolerate(r.listCopies(ctx, manifest.ConfigMap), "its ConfigMaps"),
		r.tolerate(r.readAccounts(ctx), "its ServiceAccounts"),
		r.tolerate(r.readPods(ctx), "its Pods"),
		r.tolerate(r.readEvents(ctx), "its Events"))
	r.setCopies(slices.SortedFunc(maps.Values(r.copies), func(a, b Copy) int { return cmp.Compare(a.Name, b.Name) }))
	return err
}

func (r *insideReader) list(ctx context.Context, list client.ObjectList) error {
	return r.client.List(ctx, list, client.InNamespace(r.Namespace.Name))
}

// add lets the first finding about an object stand, since the reads go from the surest to the least sure.
func (r *insideReader) add(c Copy) {
	key := seed.Key{Kind: c.Kind, Name: c.Name}
	if _, known := r.copies[key]; !known {
		r.copies[key] = c
	}
}

func (r *insideReader) listCopies(ctx context.Context, kind schema.GroupVersionKind) error {
	list := kube.NewMetadataList(kind)
	if err := r.list(ctx, list); err != nil {
		return err
	}
	names := sets.New[string]()
	for _, object := range list.Items {
		names.Insert(object.Name)
		if seed.IsCopy(&object.ObjectMeta) {
			r.add(Copy{Kind: kind.Kind, Name: object.Name, Rule: object.Annotations[v1alpha1.AnnotationRule], State: inspect.CopyPresent, Reason: "Berth wrote it"})
		}
	}
	if kind == manifest.Secret {
		r.secrets = names
	}
	return nil
}

func (r *insideReader) readAccounts(ctx context.Context) error {
	accounts := kube.NewMetadataList(manifest.ServiceAccount)
	err := r.list(ctx, accounts)
	for _, account := range accounts.Items {
		for key, value := range account.Annotations {
			if r.secrets != nil || !strings.HasPrefix(key, v1alpha1.MarkPullSecrets) {
				continue
			}
			for _, name := range parse.List(value) {
				r.add(Copy{Kind: rule.KindSecret, Name: name, State: inspect.CopyPresent, Reason: "Berth has added it to ServiceAccount " + account.Name})
			}
		}
	}
	return err
}

func (r *insideReader) addMissing(name, reason string) {
	if !r.secrets.Has(name) {
		r.add(Copy{Kind: rule.KindSecret, Name: name, State: inspect.CopyMissing, Reason: reason})
	}
}

func (r *insideReader) readPods(ctx context.Context) error {
	var pods corev1.PodList
	err := r.list(ctx, &pods)
	for _, pod := range pods.Items {
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if status.State.Waiting == nil {
				continue
			}
			if match := missingSecret.FindStringSubmatch(status.State.Waiting.Message); match != nil {
				r.addMissing(match[1], "Pod "+pod.Name+" waits for it")
			}
		}
		for _, secret := range pod.Spec.ImagePullSecrets {
			if r.secrets != nil {
				r.addMissing(secret.Name, "Pod "+pod.Name+" names it as a pull secret")
			}
		}
	}
	return err
}

func (r *insideReader) readEvents(ctx context.Context) error {
	var events corev1.EventList
	err := r.list(ctx, &events)
	slices.SortFunc(events.Items, func(a, b corev1.Event) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	for _, event := range events.Items {
		about, when := event.InvolvedObject, "as of "+event.CreationTimestamp.UTC().Format(time.RFC3339)
		key := seed.Key{Kind: about.Kind, Name: about.Name}
		switch match := missingSecret.FindStringSubmatch(event.Message); {
		case event.Type != corev1.EventTypeWarning:
		case event.ReportingController != v1alpha1.ManagedByBerth:
			if match != nil {
				r.addMissing(match[1], fmt.Sprintf("%s %s lacks it, %s", about.Kind, about.Name, when))
			}
		case about.Kind == rule.KindSecret || about.Kind == rule.KindConfigMap:
			// Berth's own word says more than a Pod's.
			if known, isKnown := r.copies[key]; !isKnown || known.State == inspect.CopyMissing {
				r.copies[key] = Copy{Kind: about.Kind, Name: about.Name, State: inspect.CopyFailed, Reason: event.Message + " (" + when + ")"}
			}
		default:
			r.Warnings = append(r.Warnings, inspect.Warning{Reason: event.Reason, Object: inspect.ObjectOf(about), Message: event.Message + " (" + when + ")"})
		}
	}
	return err
}
