package rule

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// checkPullSecret says why the kubelet would ignore the copy that a rule adds to
// ServiceAccounts, or is nil.
func (r *Rule) checkPullSecret() *Problem {
	if r.Content == nil || len(r.ServiceAccounts) == 0 {
		return nil
	}
	problem := r.pullSecretProblem()
	if problem == "" {
		return nil
	}
	setting := "imagePullSecretServiceAccounts"
	if r.Object.Kind == KindSecret {
		setting = v1alpha1.AnnotationServiceAccounts
	}
	return &Problem{
		Reason:  v1alpha1.ReasonInvalidContent,
		Message: fmt.Sprintf("the kubelet ignores Secret %s as a pull secret, because %s, or remove %s", r.Name, problem, setting),
	}
}

// pullSecretProblem says what is wrong and how to fix it, or is empty.
func (r *Rule) pullSecretProblem() string {
	const wanted = corev1.SecretTypeDockerConfigJson
	key := dockerKeys[r.Content.Type]
	if key == "" && r.Object.Kind == KindSecret {
		return fmt.Sprintf("its type is %s; create the source with type %s (kubectl create secret docker-registry)", r.Content.Type, wanted)
	}
	if key == "" {
		return fmt.Sprintf("its type is %s; set targetType: %s and supply the key %s", r.Content.Type, wanted, corev1.DockerConfigJsonKey)
	}
	config, _ := decodeObject(r.Content.Data[key])
	_, hasAuths := decodeObject(config[fieldAuths])
	switch {
	case r.Content.Type == wanted && len(config) > 0 && !hasAuths:
		return fmt.Sprintf("key %s has no %q object; list the registries under it", key, fieldAuths)
	case r.Content.Type != wanted && hasAuths:
		return fmt.Sprintf("key %s has an %q object, which that format lacks; use type %s and key %s",
			key, fieldAuths, wanted, corev1.DockerConfigJsonKey)
	}
	return ""
}
