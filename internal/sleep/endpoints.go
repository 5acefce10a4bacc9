package sleep

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
)

// The waker listens on a port of its own for each port of each Service, so it need not understand any route.
// The range lies below the ports that Linux gives to outgoing connections.
const (
	FirstWakerPort = 10000
	LastWakerPort  = 29999
)

// kubernetesSliceManager writes the slices that list the Pods which a Service selects.
const kubernetesSliceManager = "endpointslice-controller.k8s.io"

// Slice is what Berth and the waker read of an EndpointSlice.
type Slice struct {
	Namespace, Name, Service string
	UID                      types.UID
	ResourceVersion          string
	Family                   discoveryv1.AddressType
	// LeadsToWaker says that a Berth has written it, and Installation which one. ListsPods says that Kubernetes has.
	LeadsToWaker, ListsPods bool
	Installation            string
	Ports                   []Port
	// Ready are the endpoints that serve, sorted. HasPods says that there are any, ready or not.
	Ready   []Endpoint
	HasPods bool
	// SeenAt is when the reader got this state, and SharesPort says that another slice has one of its ports on the waker.
	SeenAt     time.Time
	SharesPort bool
}

// Port is a TCP port of a Slice. Its name is that of the Service's port.
type Port struct {
	Name   string
	Number int32
}

// Endpoint is a Pod's address. The rest is kept only for the waker's Pods, since some load balancers need it.
type Endpoint struct {
	Address         string
	Pod, Node, Zone string
	PodUID          types.UID
}

// ReadSlice trims an EndpointSlice.
func ReadSlice(object *discoveryv1.EndpointSlice) *Slice {
	manager := object.Labels[discoveryv1.LabelManagedBy]
	s := &Slice{
		Namespace: object.Namespace, Name: object.Name, UID: object.UID, ResourceVersion: object.ResourceVersion,
		Service: object.Labels[discoveryv1.LabelServiceName], Family: object.AddressType, Installation: object.Annotations[v1alpha1.AnnotationInstallation],
		LeadsToWaker: manager == v1alpha1.SliceManager, ListsPods: manager == kubernetesSliceManager,
	}
	for _, port := range object.Ports {
		if port.Port != nil && ptr.Deref(port.Protocol, corev1.ProtocolTCP) == corev1.ProtocolTCP {
			s.Ports = append(s.Ports, Port{Name: ptr.Deref(port.Name, ""), Number: *port.Port})
		}
	}
	for _, endpoint := range object.Endpoints {
		state, pod := endpoint.Conditions, endpoint.TargetRef
		if pod == nil || pod.Kind != "Pod" || len(endpoint.Addresses) == 0 || s.ListsPods && pod.Namespace != s.Namespace || ptr.Deref(state.Terminating, false) {
			continue
		}
		s.HasPods = true
		// A Service with publishNotReadyAddresses calls every Pod ready.
		if !ptr.Deref(cmp.Or(state.Serving, state.Ready), true) {
			continue
		}
		ready := Endpoint{Address: endpoint.Addresses[0]}
		if s.LeadsToWaker || s.Service == v1alpha1.Waker {
			ready.Pod, ready.PodUID, ready.Node, ready.Zone = pod.Name, pod.UID, ptr.Deref(endpoint.NodeName, ""), ptr.Deref(endpoint.Zone, "")
		}
		s.Ready = append(s.Ready, ready)
	}
	slices.SortFunc(s.Ready, func(a, b Endpoint) int { return cmp.Compare(a.Address, b.Address) })
	return s
}

// Waker is the state of the waker on one cluster.
type Waker struct {
	// Namespace is where it runs, and Binding the UID of its ClusterRoleBinding.
	Namespace string
	Binding   types.UID
	// IsRead is false until the cluster's EndpointSlices have been listed, and Failure says why they cannot be.
	IsRead  bool
	Failure string
	// Ready are its Pods, by IP family.
	Ready map[discoveryv1.AddressType][]Endpoint
}

// ReadyPods is their number.
func (w *Waker) ReadyPods() int {
	return max(len(w.Ready[discoveryv1.AddressTypeIPv4]), len(w.Ready[discoveryv1.AddressTypeIPv6]))
}

// Exposed are the Services of a namespace whose requests are to wake it.
type Exposed struct {
	// Slices are those that they need, without numbers for their ports and without endpoints.
	Slices []*Slice
	// Problems describe what cannot be as a Service asks.
	Problems []string
}

// Add looks at one Service. isRouted says that an Ingress or a route leads to it.
func (e *Exposed) Add(service *corev1.Service, isRouted bool) {
	wakes := isRouted || service.Spec.Type == corev1.ServiceTypeLoadBalancer
	setting, err := plan.ReadSetting(&service.ObjectMeta, v1alpha1.AnnotationWakeOnRequest, parse.Bool)
	if err != nil {
		e.Problems = append(e.Problems, fmt.Sprintf("No request to Service %s wakes its namespace, since its %s cannot be read: %v", service.Name, v1alpha1.AnnotationWakeOnRequest, err))
		return
	}
	if !ptr.Deref(setting, wakes) || len(service.Spec.Selector) == 0 || service.Spec.Type == corev1.ServiceTypeExternalName {
		return
	}
	// Its name resolves to its endpoints, so a cluster that is starting would take the waker for a member.
	if service.Spec.ClusterIP == corev1.ClusterIPNone {
		e.Problems = append(e.Problems, fmt.Sprintf("No request to Service %s wakes its namespace, since it is headless; "+
			"route to a Service with a cluster IP, or annotate this one with %s=false", service.Name, v1alpha1.AnnotationWakeOnRequest))
		return
	}
	var ports []Port
	for _, port := range service.Spec.Ports {
		if port.Protocol == corev1.ProtocolTCP {
			ports = append(ports, Port{Name: port.Name})
		}
	}
	for _, family := range service.Spec.IPFamilies {
		if len(ports) > 0 {
			// ingress-nginx finds a Service's slices by the start of their names.
			name := service.Name + "-berth-" + strings.ToLower(string(family))
			e.Slices = append(e.Slices, &Slice{
				Namespace: service.Namespace, Name: name, Service: service.Name, Family: discoveryv1.AddressType(family), LeadsToWaker: true, Ports: ports,
			})
		}
	}
}
