package namespace

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/internal/plan/seed"
)

// setPullSecrets sends the whole list, as Kubernetes requires. The resource
// version keeps it from undoing another writer's entry.
func (w writer) setPullSecrets(ctx context.Context, wanted *seed.Account) error {
	entries := make([]corev1.LocalObjectReference, len(wanted.PullSecrets))
	for i, name := range wanted.PullSecrets {
		entries[i].Name = name
	}
	marked := len(wanted.Added) > 0
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: wanted.Namespace, Name: wanted.Name}}
	err := w.Client.Patch(ctx, account, &patch{ImagePullSecrets: entries, Metadata: metadataPatch{
		ResourceVersion: wanted.ResourceVersion,
		Labels:          entry(w.AccountMark(), "true", marked),
		Annotations:     entry(w.AccountMark(), strings.Join(wanted.Added, ","), marked),
	}})
	if err != nil {
		return err
	}
	w.PutAccount(account)
	for _, name := range wanted.Added {
		if !slices.Contains(account.ImagePullSecrets, corev1.LocalObjectReference{Name: name}) {
			return errAltered
		}
	}
	return nil
}
