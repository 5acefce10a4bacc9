package installed

import (
	"context"
	"fmt"
	"regexp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// environment has the variables of the controller's container, except those
// that come from a Secret or that only a running Pod knows.
type environment map[string]string

var variableReference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand replaces each $(NAME) as the kubelet does, and leaves the unknown ones.
func (e environment) expand(text string) string {
	return variableReference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		name := match[len("$(") : len(match)-len(")")]
		if value, ok := e[name]; ok {
			return value
		}
		return match
	})
}

func environmentOf(ctx context.Context, c client.Reader, d *appsv1.Deployment) (environment, error) {
	readConfigMap := func(name string) (map[string]string, error) {
		var configMap corev1.ConfigMap
		if err := client.IgnoreNotFound(c.Get(ctx, client.ObjectKey{Namespace: d.Namespace, Name: name}, &configMap)); err != nil {
			return nil, fmt.Errorf("cannot read the environment of Deployment %s/%s: %w", d.Namespace, d.Name, err)
		}
		return configMap.Data, nil
	}
	env := environment{}
	for _, source := range berthContainer(d).EnvFrom {
		if source.ConfigMapRef == nil {
			continue
		}
		data, err := readConfigMap(source.ConfigMapRef.Name)
		if err != nil {
			return nil, err
		}
		for key, value := range data {
			env[source.Prefix+key] = value
		}
	}
	for _, variable := range berthContainer(d).Env {
		switch from := variable.ValueFrom; {
		case from == nil:
			env[variable.Name] = env.expand(variable.Value)
		case from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.namespace":
			env[variable.Name] = d.Namespace
		case from.ConfigMapKeyRef != nil:
			data, err := readConfigMap(from.ConfigMapKeyRef.Name)
			if err != nil {
				return nil, err
			}
			if value, ok := data[from.ConfigMapKeyRef.Key]; ok {
				env[variable.Name] = value
			}
		default:
			delete(env, variable.Name)
		}
	}
	return env, nil
}
