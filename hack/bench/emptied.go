package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/testcluster"
)

// emptiedSet deletes all Applications of a large set at once, and times new previews during the first minute of their teardowns.
// It is one run, since Kubernetes takes minutes to delete those namespaces.
func emptiedSet(env *environment) error {
	const resourcesIn20KiB = 100
	count, shared := 2*env.namespaces, sharedSecret(secretName)
	name := func(i int) string { return fmt.Sprint("generated-", i) }
	owner, err := env.createApplicationSet()
	if err != nil {
		return err
	}
	progress(fmt.Sprintf("creating %d Applications", count))
	err = inParallel(count, func(i int) error {
		return errors.Join(env.createApplication(name(i), resourcesIn20KiB), env.admin.Patch(env.ctx, applicationNamed(name(i)), owner))
	})
	if err != nil {
		return err
	}
	berth, err := env.startBerth()
	if err != nil {
		return err
	}
	defer berth.Kill()
	_, err = env.timeUntilCopies(shared, count, func() error { return env.admin.Create(env.ctx, shared) })
	_, settleErr := env.settledWrites(testcluster.BerthUser)
	before, memoryErr := berth.peakMemory()
	if err := errors.Join(err, settleErr, memoryErr); err != nil {
		return err
	}

	_, samples, err := env.previewsDuring(shared, func() (time.Duration, error) {
		firstMinute := time.After(time.Minute)
		err := inParallel(count, func(i int) error { return env.floorClient.Delete(env.ctx, applicationNamed(name(i))) })
		<-firstMinute
		return time.Minute, err
	})
	after, memoryErr := berth.peakMemory()
	if err := errors.Join(err, memoryErr); err != nil {
		return err
	}
	env.results.add("emptied set: new preview, median, ms", "Berth", median(samples))
	env.results.add("emptied set: new preview, slowest, ms", "Berth", slices.Max(samples))
	env.results.add("emptied set: peak memory before, MiB", "Berth", before)
	env.results.add("emptied set: peak memory, MiB", "Berth", after)
	return nil
}

// createApplicationSet returns a patch that makes an Application one of the set's.
func (env *environment) createApplicationSet() (client.Patch, error) {
	set := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: "previews"}}
	set.SetGroupVersionKind(argocd.GroupVersion.WithKind("ApplicationSet"))
	err := env.admin.Patch(env.ctx, set, client.RawPatch(types.ApplyPatchType, []byte(`{"apiVersion":"argoproj.io/v1alpha1","kind":"ApplicationSet",
"metadata":{"name":"previews"},"spec":{"generators":[],"template":{"metadata":{},"spec":{"project":"default","destination":{}}}}}`)), client.FieldOwner("bench"))
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"ownerReferences":[
{"apiVersion":"argoproj.io/v1alpha1","kind":"ApplicationSet","name":%q,"uid":%q,"controller":true}]}}`, set.Name, set.UID)), err
}
