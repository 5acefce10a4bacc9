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
	// users and start are unset for the floor, which runs inside this process.
	users []string
	start func() (*program, error)
	// share and rotate get the source with its new data.
	share, rotate func(source *corev1.Secret) error
	// addTarget creates a target namespace.
	addTarget func(source *corev1.Secret, target *corev1.Namespace) error
}

// berthSubject has a rule for those clusters, or for the hub if none is given.
func (env *environment) berthSubject(clusters ...string) subject {
	return subject{
		name: "Berth", users: []string{testcluster.BerthUser, testcluster.HubUser},
		start: func() (*program, error) { return env.startBerthServing(clusters) },
		share: func(source *corev1.Secret) error {
			if err := env.admin.Create(env.ctx, source); err != nil {
				return err
			}
			return env.admin.Create(env.ctx, &v1alpha1.SecretSync{
				ObjectMeta: metav1.ObjectMeta{Name: secretName},
				Spec: v1alpha1.SecretSyncSpec{
					SourceNamespace:         source.Namespace,
					SourceSecretName:        source.Name,
					TargetClusters:          clusters,
					TargetNamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{targetLabel: "yes"}},
				},
			})
		},
		rotate: env.updateSource, addTarget: env.createTarget,
	}
}

func (env *environment) peerSubject() subject {
	return subject{
		name: "peer", users: []string{"system:serviceaccount:default:peer"}, start: env.startPeer,
		share: func(source *corev1.Secret) error {
			source.Annotations = map[string]string{"replicator.v1.mittwald.de/replicate-to-matching": targetLabel + "=yes"}
			return env.admin.Create(env.ctx, source)
		},
		rotate: env.updateSource, addTarget: env.createTarget,
	}
}

// floorSubject writes Secrets that have a name and the data, and needs no watch to learn of anything.
func (p *controlPlane) floorSubject(targets []*corev1.Namespace) subject {
	return p.bareClient(floor, targets, func(*corev1.Secret, *corev1.Namespace) {})
}

// markedFloorSubject adds the labels, annotations and owner of a copy, so it sends the requests that Berth sends.
func (p *controlPlane) markedFloorSubject(targets []*corev1.Namespace) subject {
	return p.bareClient("floor with marks", targets, func(secret *corev1.Secret, target *corev1.Namespace) {
		secret.Labels = map[string]string{v1alpha1.LabelCopy: "true", v1alpha1.LabelManagedBy: floor}
		secret.Annotations = map[string]string{
			v1alpha1.AnnotationRule: "secretsync/" + secret.Name, v1alpha1.AnnotationLocation: target.Name + "/" + secret.Name,
			v1alpha1.AnnotationOrigin: string(target.UID),
		}
		secret.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: target.Name, UID: target.UID}}
	})
}

func (p *controlPlane) bareClient(name string, targets []*corev1.Namespace, mark func(*corev1.Secret, *corev1.Namespace)) subject {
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
				return p.floorClient.Create(p.ctx, copies[i])
			})
		},
		rotate: func(source *corev1.Secret) error {
			return inParallel(len(targets), func(i int) error {
				copies[i].Data = copyIn(source, targets[i]).Data
				if name != floor {
					copies[i].ManagedFields = []metav1.ManagedFieldsEntry{{}}
				}
				return p.floorClient.Update(p.ctx, copies[i])
			})
		},
		addTarget: func(source *corev1.Secret, target *corev1.Namespace) error {
			if err := p.admin.Create(p.ctx, target); err != nil {
				return err
			}
			return p.floorClient.Create(p.ctx, copyIn(source, target))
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
	for _, plane := range env.controlPlanes() {
		if err := plane.deleteSecrets(secretName); err != nil {
			return err
		}
	}
	return nil
}

// deleteSecrets deletes the Secrets of that name in every namespace.
func (p *controlPlane) deleteSecrets(name string) error {
	secrets := kube.NewMetadataList(corev1.SchemeGroupVersion.WithKind("Secret"))
	if err := p.admin.List(p.ctx, secrets, client.MatchingFields{"metadata.name": name}); err != nil {
		return err
	}
	return inParallel(len(secrets.Items), func(i int) error { return p.admin.Delete(p.ctx, &secrets.Items[i]) })
}

// contenders are Berth and, if there is one, the peer.
func (env *environment) contenders() []subject {
	if env.peer == "" {
		return []subject{env.berthSubject()}
	}
	return []subject{env.berthSubject(), env.peerSubject()}
}
