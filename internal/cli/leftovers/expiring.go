package leftovers

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// Expiring is the result of --expire-in.
type Expiring struct {
	At time.Time `json:"at"`
	// Namespaces have been given that berth.dev/expires.
	Namespaces []string `json:"namespaces"`
	// Failed could not be changed.
	Failed []LeftOut `json:"failed"`
}

// Expirable are the leftovers that no guard keeps, and that have no time set already.
func (l *Leftovers) Expirable() []Leftover {
	return slices.DeleteFunc(slices.Clone(l.Namespaces), func(ns Leftover) bool { return ns.Guard != "" || ns.Scheduled })
}

// Expire sets berth.dev/expires on the Expirable namespaces, and goes on past one that fails. It deletes
// nothing: the controller does that when the time comes, after it has checked every guard again.
func (l *Leftovers) Expire(ctx context.Context, c client.Writer, at time.Time) {
	const workers = 8
	expirable := l.Expirable()
	failures := make([]error, len(expirable))
	var group errgroup.Group
	group.SetLimit(workers)
	for i, ns := range expirable {
		group.Go(func() error {
			failures[i] = setExpiry(ctx, c, ns, at)
			return nil
		})
	}
	_ = group.Wait() // Each failure is in the list.
	l.Expiring = &Expiring{At: at, Namespaces: []string{}, Failed: []LeftOut{}}
	for i, ns := range expirable {
		if failures[i] != nil {
			l.Expiring.Failed = append(l.Expiring.Failed, LeftOut{Name: ns.Name, Reason: failures[i].Error()})
		} else {
			l.Expiring.Namespaces = append(l.Expiring.Namespaces, ns.Name)
		}
	}
}

func setExpiry(ctx context.Context, c client.Writer, leftover Leftover, at time.Time) error {
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: leftover.Name}}
	patch := client.MergeFrom(ns.DeepCopy())
	// With the UID the patch fails on a namespace that has been made anew since the review.
	ns.UID = leftover.uid
	metav1.SetMetaDataAnnotation(&ns.ObjectMeta, v1alpha1.AnnotationExpires, at.Format(time.RFC3339))
	return c.Patch(ctx, ns, patch, client.FieldOwner("berth-leftovers"))
}
