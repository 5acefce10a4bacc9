package main

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/test/testcluster"
)

// subject is a way to have the source copied to the targets.
type subject struct {
	name string
	// user and start are unset for the floor, which is no program.
	user  string
	start func() (*program, error)
	// share and rotate get the source with its new data.
	share, rotate func(source *corev1.Secret) error
	// arrive creates a target.
	arrive func(source *corev1.Secret, target *corev1.Namespace) error
}

func (l *lab) berthSubject() subject {
	return subject{
		name: "Berth", user: testcluster.BerthUser,
		start: func() (*program, error) { return l.startBerth() },
		share: func(source *corev1.Secret) error {
			if err := l.admin.Create(l.ctx, source); err != nil {
				return err
			}
			return l.admin.Create(l.ctx, &v1alpha1.SecretSync{ObjectMeta: metav1.ObjectMeta{Name: secretName}, Spec: v1alpha1.SecretSyncSpec{
				SourceNamespace: source.Namespace, SourceSecretName: source.Name,
				TargetNamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{targetLabel: "yes"}},
			}})
		},
		rotate: l.updateSource, arrive: l.createTarget,
	}
}

func (l *lab) peerSubject() subject {
	return subject{
		name: "peer", user: "system:serviceaccount:default:peer", start: l.startPeer,
		share: func(source *corev1.Secret) error {
			source.Annotations = map[string]string{"replicator.v1.mittwald.de/replicate-to-matching": targetLabel + "=yes"}
			return l.admin.Create(l.ctx, source)
		},
		rotate: l.updateSource, arrive: l.createTarget,
	}
}

// floorSubject sends the requests that Berth sends, and needs no watch to learn of anything.
func (l *lab) floorSubject(targets []*corev1.Namespace) subject {
	copyIn := func(source *corev1.Secret, target *corev1.Namespace) *corev1.Secret {
		return (&corev1.Secret{Data: source.Data, ObjectMeta: metav1.ObjectMeta{
			Namespace: target.Name, Name: source.Name,
			Labels: map[string]string{v1alpha1.LabelCopy: "true", v1alpha1.LabelManagedBy: floor},
			Annotations: map[string]string{
				v1alpha1.AnnotationRule: "secretsync/" + source.Name, v1alpha1.AnnotationLocation: target.Name + "/" + source.Name,
				v1alpha1.AnnotationOrigin: string(target.UID),
			},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: target.Name, UID: target.UID}},
		}}).DeepCopy()
	}
	copies := make([]*corev1.Secret, len(targets))
	return subject{
		name: floor,
		share: func(source *corev1.Secret) error {
			return each(len(targets), func(i int) error {
				copies[i] = copyIn(source, targets[i])
				return l.bare.Create(l.ctx, copies[i])
			})
		},
		rotate: func(source *corev1.Secret) error {
			return each(len(targets), func(i int) error {
				copies[i].Data, copies[i].ManagedFields = copyIn(source, targets[i]).Data, []metav1.ManagedFieldsEntry{{}}
				return l.bare.Update(l.ctx, copies[i])
			})
		},
		arrive: func(source *corev1.Secret, target *corev1.Namespace) error {
			if err := l.admin.Create(l.ctx, target); err != nil {
				return err
			}
			return l.bare.Create(l.ctx, copyIn(source, target))
		},
	}
}

func (l *lab) updateSource(source *corev1.Secret) error { return l.admin.Update(l.ctx, source) }

func (l *lab) createTarget(_ *corev1.Secret, target *corev1.Namespace) error {
	return l.admin.Create(l.ctx, target)
}

// reset removes the rule, the source and the copies, once no subject runs.
func (l *lab) reset() error {
	if err := client.IgnoreNotFound(l.admin.Delete(l.ctx, &v1alpha1.SecretSync{ObjectMeta: metav1.ObjectMeta{Name: secretName}})); err != nil {
		return err
	}
	var secrets corev1.SecretList
	if err := l.admin.List(l.ctx, &secrets, client.MatchingFields{"metadata.name": secretName}); err != nil {
		return err
	}
	return each(len(secrets.Items), func(i int) error { return l.admin.Delete(l.ctx, &secrets.Items[i]) })
}
