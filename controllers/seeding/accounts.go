package seeding

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/controllers/job"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/seed"
)

// setPullSecrets sends the whole list, as Kubernetes requires. The resource
// version keeps it from undoing another writer's entry.
func setPullSecrets(ctx context.Context, connection *cluster.Connection, wanted *seed.Account) error {
	entries := make([]corev1.LocalObjectReference, len(wanted.PullSecrets))
	for i, name := range wanted.PullSecrets {
		entries[i].Name = name
	}
	marked := len(wanted.Added) > 0
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: wanted.Namespace, Name: wanted.Name}}
	err := connection.Client.Patch(ctx, account, &kube.Patch{ImagePullSecrets: entries, Metadata: kube.MetadataPatch{
		ResourceVersion: wanted.ResourceVersion,
		Labels:          kube.Entry(connection.AccountMark(), "true", marked),
		Annotations:     kube.Entry(connection.AccountMark(), strings.Join(wanted.Added, ","), marked),
	}})
	if err != nil {
		return err
	}
	connection.PutAccount(account)
	for _, name := range wanted.Added {
		if !slices.Contains(account.ImagePullSecrets, corev1.LocalObjectReference{Name: name}) {
			return job.ErrAltered
		}
	}
	return nil
}
