package main

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/test/testcluster"
)

// subject is what is measured: Berth, the peer or the floor. Each copies the source to the targets.
type subject struct {
	name string
	// user and start are unset for the floor, which runs inside this process.
	user  string
	start func() (*program, error)
	// share and rotate get the source with its new data.
	share, rotate func(source *corev1.Secret) error
	// addTarget creates a target namespace.
	addTarget func(source *corev1.Secret, target *corev1.Namespace) error
}

func (env *environment) berthSubject() subject {
	return subject{
		name: "Berth", user: testcluster.BerthUser,
		start: func() (*program, error) { return env.startBerth() },
		share: func(source *corev1.Secret) error {
			if err := env.admin.Create(env.ctx, source); err != nil {
				return err
			}
			return env.admin.Create(env.ctx, &v1alpha1.SecretSync{
				ObjectMeta: metav1.ObjectMeta{Name: secretName},
				Spec: v1alpha1.SecretSyncSpec{
					SourceNamespace:         source.Namespace,
					SourceSecretName:        source.Name,
					TargetNamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{targetLabel: "yes"}},
				},
			})
		},
		rotate: env.updateSource, addTarget: env.createTarget,
	}
}

func (env *environment) peerSubject() subject {
	return subject{
		name: "peer", user: "system:serviceaccount:default:peer", start: env.startPeer,
		share: func(source *corev1.Secret) error {
			source.Annotations = map[string]string{"replicator.v1.mittwald.de/replicate-to-matching": targetLabel + "=yes"}
			return env.admin.Create(env.ctx, source)
		},
		rotate: env.updateSource, addTarget: env.createTarget,
	}
}

// floorSubject writes Secrets that have a name and the data, and needs no watch to learn of anything.
func (env *environment) floorSubject(targets []*corev1.Namespace) subject {
	return env.bareClient(floor, targets, func(*corev1.Secret, *corev1.Namespace) {})
}

// markedFloorSubject adds the labels, annotations and owner of a copy, so it sends the requests that Berth sends.
func (env *environment) markedFloorSubject(targets []*corev1.Namespace) subject {
	return env.bareClient("floor with marks", targets, func(secret *corev1.Secret, target *corev1.Namespace) {
		secret.Labels = map[string]string{v1alpha1.LabelCopy: "true", v1alpha1.LabelManagedBy: floor}
		secret.Annotations = map[string]string{
			v1alpha1.AnnotationRule: "secretsync/" + secret.Name, v1alpha1.AnnotationLocation: target.Name + "/" + secret.Name,
			v1alpha1.AnnotationOrigin: string(target.UID),
		}
		secret.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: target.Name, UID: target.UID}}
	})
}

func (env *environment) bareClient(name string, targets []*corev1.Namespace, mark func(*corev1.Secret, *corev1.Namespace)) subject {
	copyIn := func(source *corev1.Secret, target *corev1.Namespace) *corev1.Secret {
		secret := (&corev1.Secret{Data: source.Data, ObjectMeta: metav1.ObjectMeta{Namespace: target.Name, Name: source.Name}}).DeepCopy()
		mark(secret, target)
		return secret
	}
	copies := make([]*corev1.Secret, len(targets))
	return subject{
		name: name,
		share: func(source *corev1.Secret) error {
			return inParallel(len(targets), func(i int) error {
				copies[i] = copyIn(source, targets[i])
				return env.floorClient.Create(env.ctx, copies[i])
			})
		},
		rotate: func(source *corev1.Secret) error {
			return inParallel(len(targets), func(i int) error {
				copies[i].Data = copyIn(source, targets[i]).Data
				if name != floor {
					copies[i].ManagedFields = []metav1.ManagedFieldsEntry{{}}
				}
				return env.floorClient.Update(env.ctx, copies[i])
			})
		},
		addTarget: func(source *corev1.Secret, target *corev1.Namespace) error {
			if err := env.admin.Create(env.ctx, target); err != nil {
				return err
			}
			return env.floorClient.Create(env.ctx, copyIn(source, target))
		},
	}
}

func (env *environment) updateSource(source *corev1.Secret) error {
	return env.admin.Update(env.ctx, source)
}

func (env *environment) createTarget(_ *corev1.Secret, target *corev1.Namespace) error {
	return env.admin.Create(env.ctx, target)
}

// reset removes the rule, the source and the copies, once no subject runs.
func (env *environment) reset() error {
	sync := &v1alpha1.SecretSync{ObjectMeta: metav1.ObjectMeta{Name: secretName}}
	if err := client.IgnoreNotFound(env.admin.Delete(env.ctx, sync)); err != nil {
		return err
	}
	secrets := kube.NewMetadataList(corev1.SchemeGroupVersion.WithKind("Secret"))
	if err := env.admin.List(env.ctx, secrets, client.MatchingFields{"metadata.name": secretName}); err != nil {
		return err
	}
	return inParallel(len(secrets.Items), func(i int) error { return env.admin.Delete(env.ctx, &secrets.Items[i]) })
}

// contenders are Berth and, if there is one, the peer.
func (env *environment) contenders() []subject {
	if env.peer == "" {
		return []subject{env.berthSubject()}
	}
	return []subject{env.berthSubject(), env.peerSubject()}
}
