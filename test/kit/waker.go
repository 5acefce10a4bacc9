package kit

import (
	"fmt"
	"net/netip"
	"path/filepath"
	"strings"

	"github.com/onsi/gomega"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/test/testcluster"
)

// InstallWaker applies the component wake-on-request to the destination, with one ready Pod at an address. It returns the waker's identity.
func (k *Kit) InstallWaker(address string) testcluster.Identity {
	k.T.Helper()
	d := k.Destination()
	root, err := testcluster.Root()
	k.Must(err)
	_, err = d.Kubectl(k.Ctx, "apply", "--validate=false", "--kustomize", filepath.Join(root, "config", "components", "wake-on-request"))
	k.Must(err)
	k.Endpoints("berth-system", "berth-waker", address)
	id, err := d.ServiceAccount(k.Ctx, "berth-system", "berth-waker")
	k.Must(err)
	return id
}

// Endpoints lists the ready Pods of a Service on the destination, as the controller would that does not run here.
func (k *Kit) Endpoints(namespace, service string, addresses ...string) {
	k.T.Helper()
	var endpoints []string
	for i, address := range addresses {
		endpoints = append(endpoints, fmt.Sprintf("{addresses: [%s], nodeName: node, conditions: {ready: true}, targetRef: {kind: Pod, namespace: %s, name: %s-%d}}",
			address, namespace, service, i))
	}
	k.Destination().Apply(fmt.Sprintf(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, endpoints: [%s], ports: [{name: http, port: 8080}],
		metadata: {namespace: %s, name: %s-pods, labels: {kubernetes.io/service-name: %[3]s, endpointslice.kubernetes.io/managed-by: endpointslice-controller.k8s.io}}}`,
		strings.Join(endpoints, ", "), namespace, service))
}

// WakerSlices are Berth's EndpointSlices in a namespace.
func (k *Kit) WakerSlices(namespace string) []discoveryv1.EndpointSlice {
	k.T.Helper()
	var list discoveryv1.EndpointSliceList
	k.Must(k.Client.List(k.Ctx, &list, client.InNamespace(namespace), client.MatchingLabels{discoveryv1.LabelManagedBy: "berth.dev"}))
	return list.Items
}

// RunWaker starts berth waker on an address of loopback that no other test has, and returns that once it is ready.
func (k *Kit) RunWaker(id testcluster.Identity) (host string, process *testcluster.Process) {
	k.T.Helper()
	probes, err := testcluster.FreeAddress()
	k.Must(err)
	port := netip.MustParseAddrPort(probes).Port()
	host = netip.AddrFrom4([4]byte{127, 1, byte(port >> 8), byte(port)}).String()
	process, err = testcluster.StartProcess(testcluster.ProcessOptions{
		Path: binary, LogFile: filepath.Join(k.T.TempDir(), "waker.log"),
		Args: []string{"waker", "--kubeconfig=" + id.Kubeconfig, "--bind-address=" + host, "--health-probe-bind-address=" + probes},
	})
	k.Must(err)
	k.T.Cleanup(func() {
		process.Kill()
		k.Expect(process.Output()).NotTo(gomega.MatchRegexp("DATA RACE|panic|ERROR"))
	})
	k.Eventually(get).WithArguments("http://" + probes + "/readyz").Should(gomega.BeEmpty())
	return host, process
}
