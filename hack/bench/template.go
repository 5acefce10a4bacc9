package main

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/manifest"
)

// templateName is that of the template, and of each of its objects.
const templateName = "preview"

// templateObjects are new each time. The quota is last, as it is when Berth writes them.
func templateObjects() []client.Object {
	named := metav1.ObjectMeta{Name: templateName}
	cpus := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2")}
	objects := []client.Object{
		&corev1.LimitRange{ObjectMeta: named, Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{{Type: corev1.LimitTypeContainer, Max: cpus}}}},
		&networkingv1.NetworkPolicy{ObjectMeta: named},
		&corev1.ConfigMap{ObjectMeta: named, Data: map[string]string{"level": "info"}},
		&rbacv1.RoleBinding{
			ObjectMeta: named, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "view"}, Subjects: []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: "developers"}},
		},
		&corev1.ResourceQuota{ObjectMeta: named, Spec: corev1.ResourceQuotaSpec{Hard: cpus}},
	}
	for i, kind := range templateKinds {
		objects[i].GetObjectKind().SetGroupVersionKind(kind)
	}
	return objects
}

// templateKinds are those of templateObjects, in order.
var templateKinds = []schema.GroupVersionKind{manifest.LimitRange, manifest.NetworkPolicy, manifest.ConfigMap, manifest.RoleBinding, manifest.ResourceQuota}

// templateFanOut measures how long a template of five objects takes to reach every namespace.
func templateFanOut(env *environment) error {
	targets, err := env.createTargets("target", env.namespaces)
	if err != nil {
		return err
	}
	withVariables := env.berthSubject()
	withVariables.name += " with variables"
	for range env.runs {
		for _, contender := range []struct {
			subject
			write func() error
		}{
			{subject{name: floor}, func() error { return env.createTemplateObjects(targets, func(client.Object, *corev1.Namespace) {}) }},
			{subject{name: "floor with marks"}, func() error { return env.createTemplateObjects(targets, markAsTemplates) }},
			{env.berthSubject(), func() error { return env.createTemplate(false) }},
			{withVariables, func() error { return env.createTemplate(true) }},
		} {
			m := &measurement{environment: env, subject: contender.subject, targets: len(targets), figure: prefixed("template: ")}
			if err := m.run(func() error { return m.fanOutTemplate(contender.write) }, m.restart); err != nil {
				return err
			}
			if err := env.removeTemplate(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *measurement) fanOutTemplate(write func() error) error {
	took, err := m.timeUntilTemplateObjects(write)
	if err != nil {
		return err
	}
	m.record("fan-out, s", took.Seconds())
	writes, err := m.newWrites()
	if m.running != nil {
		m.record("writes per object", writes/float64(m.targets*len(templateKinds)))
	}
	return err
}

// timeUntilTemplateObjects times an action until each target has an object of each kind.
func (m *measurement) timeUntilTemplateObjects(action func() error) (time.Duration, error) {
	var watches []*goalWatch
	ctx, cancel := context.WithTimeout(m.ctx, waitTimeout)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	isCreation := func(event watch.Event) bool { return event.Type == watch.Added }
	for _, kind := range templateKinds {
		g := goal{list: kube.NewList(kind), fields: "metadata.name=" + templateName, count: m.targets, done: isCreation}
		if err := m.admin.List(ctx, g.list, client.Limit(1)); err != nil {
			return 0, err
		}
		w := &goalWatch{goal: g, client: m.admin, version: g.list.GetResourceVersion()}
		if err := w.open(ctx); err != nil {
			return 0, err
		}
		watches = append(watches, w)
	}
	started := time.Now()
	group.Go(action)
	for _, w := range watches {
		group.Go(func() error { return w.await(ctx) })
	}
	err := group.Wait()
	return time.Since(started), err
}

func (env *environment) createTemplate(substitute bool) error {
	template := &v1alpha1.NamespaceTemplate{ObjectMeta: metav1.ObjectMeta{Name: templateName}}
	template.Spec.TargetNamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{targetLabel: "yes"}}
	template.Spec.Substitute = substitute
	for _, object := range templateObjects() {
		// Both templates write an annotation of about the same length.
		object.SetAnnotations(map[string]string{"preview": "target-0000"})
		if substitute {
			object.SetAnnotations(map[string]string{"preview": "${NAMESPACE}"})
		}
		template.Spec.Objects = append(template.Spec.Objects, runtime.RawExtension{Object: object})
	}
	return env.admin.Create(env.ctx, template)
}

// createTemplateObjects is the floor: a bare client that makes the same objects.
func (env *environment) createTemplateObjects(targets []*corev1.Namespace, mark func(client.Object, *corev1.Namespace)) error {
	return inParallel(len(targets), func(i int) error {
		for _, object := range templateObjects() {
			object.SetNamespace(targets[i].Name)
			mark(object, targets[i])
			if err := env.floorClient.Create(env.ctx, object); err != nil {
				return err
			}
		}
		return nil
	})
}

// markAsTemplates adds the labels, annotations and owner that Berth would.
func markAsTemplates(object client.Object, target *corev1.Namespace) {
	object.SetLabels(map[string]string{v1alpha1.LabelCopy: "true", v1alpha1.LabelManagedBy: floor})
	object.SetAnnotations(map[string]string{
		v1alpha1.AnnotationRule: "namespacetemplate/" + templateName, v1alpha1.AnnotationLocation: target.Name + "/" + templateName,
		v1alpha1.AnnotationOrigin: string(target.UID),
	})
	object.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: target.Name, UID: target.UID}})
}

// removeTemplate removes the template and the objects, once no subject runs.
func (env *environment) removeTemplate() error {
	template := &v1alpha1.NamespaceTemplate{ObjectMeta: metav1.ObjectMeta{Name: templateName}}
	if err := client.IgnoreNotFound(env.admin.Delete(env.ctx, template)); err != nil {
		return err
	}
	for _, kind := range templateKinds {
		objects := kube.NewMetadataList(kind)
		if err := env.admin.List(env.ctx, objects, client.MatchingFields{"metadata.name": templateName}); err != nil {
			return err
		}
		if err := inParallel(len(objects.Items), func(i int) error { return env.admin.Delete(env.ctx, &objects.Items[i]) }); err != nil {
			return err
		}
	}
	return nil
}
