package workloads

import (
	"context"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/sleep"
)

// Slices follows every EndpointSlice of a cluster.
type Slices struct {
	*cache.Cache[*discoveryv1.EndpointSlice, sleep.Slice]
}

// NewSlices calls changed for any change of one, Berth's own included.
func NewSlices(c cache.Client, changed func(before, after *sleep.Slice), stateChanged func()) Slices {
	return Slices{cache.New(c,
		cache.Source{Description: "EndpointSlices", NewList: func() client.ObjectList { return &discoveryv1.EndpointSliceList{} }},
		cache.Handlers[*discoveryv1.EndpointSlice, sleep.Slice]{
			Trim: func(object *discoveryv1.EndpointSlice) *sleep.Slice {
				s := sleep.ReadSlice(object)
				s.SeenAt = time.Now()
				return s
			},
			Index: func(s *sleep.Slice) []string {
				keys := []string{s.Namespace}
				for _, port := range s.Ports {
					if s.LeadsToWaker {
						keys = append(keys, portIndex(port.Number))
					}
				}
				return keys
			},
			Changed: changed, StateChanged: stateChanged,
		})}
}

func portIndex(port int32) string { return "port/" + strconv.Itoa(int(port)) }

// In are those of one namespace.
func (s Slices) In(namespace string) []*sleep.Slice { return s.ByIndex(namespace) }

// OnPort are those that lead to one port of the waker.
func (s Slices) OnPort(port int32) []*sleep.Slice { return s.ByIndex(portIndex(port)) }

// NewSlice is the EndpointSlice that leads a Service to the waker. It has all that any known proxy or load balancer
// asks for. The waker's ClusterRoleBinding owns it, so that Kubernetes removes it when the waker is uninstalled.
func NewSlice(s *sleep.Slice, waker *sleep.Waker) *discoveryv1.EndpointSlice {
	object := &discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: s.Namespace, Name: s.Name, UID: s.UID, ResourceVersion: s.ResourceVersion,
			Labels: map[string]string{discoveryv1.LabelServiceName: s.Service, discoveryv1.LabelManagedBy: v1alpha1.SliceManager},
			OwnerReferences: []metav1.OwnerReference{
				{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRoleBinding", Name: v1alpha1.Waker, UID: waker.Binding},
			},
		},
		AddressType: s.Family,
	}
	if s.Installation != "" {
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, v1alpha1.AnnotationInstallation, s.Installation)
	}
	for _, port := range s.Ports {
		object.Ports = append(object.Ports, discoveryv1.EndpointPort{Name: &port.Name, Port: &port.Number, Protocol: new(corev1.ProtocolTCP)})
	}
	for _, pod := range s.Ready {
		object.Endpoints = append(object.Endpoints, discoveryv1.Endpoint{
			Addresses:  []string{pod.Address},
			Conditions: discoveryv1.EndpointConditions{Ready: new(true), Serving: new(true), Terminating: new(false)},
			TargetRef:  &corev1.ObjectReference{Kind: "Pod", Namespace: waker.Namespace, Name: pod.Pod, UID: pod.PodUID},
			NodeName:   nilIfEmpty(pod.Node), Zone: nilIfEmpty(pod.Zone),
		})
	}
	return object
}

func nilIfEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// DeleteSlice deletes one in whatever state it is.
func DeleteSlice(ctx context.Context, c client.Writer, s *sleep.Slice) error {
	object := &discoveryv1.EndpointSlice{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: s.Name}}
	return client.IgnoreNotFound(c.Delete(ctx, object, client.Preconditions{UID: &s.UID}))
}
