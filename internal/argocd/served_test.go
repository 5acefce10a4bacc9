package argocd_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/internal/argocd"
)

const previewServer = "https://preview.example"

// serving has the registrations, the oldest first, and a project "shop" that permits no destination of its own.
func serving(listed []string, clusters ...argocd.Cluster) *argocd.Config {
	for i := range clusters {
		clusters[i].SecretName = fmt.Sprint("cluster-", i)
	}
	config := &argocd.Config{Namespace: "argocd", Clusters: clusters, Projects: map[string]*argocd.AppProject{"shop": {}}}
	config.Serve(listed)
	return config
}

func deployingTo(destination argocd.Destination) *argocd.Application {
	destination.Namespace = "pr-1"
	return &argocd.Application{ObjectMeta: metav1.ObjectMeta{Namespace: "argocd"}, Spec: argocd.ApplicationSpec{Project: "shop", Destination: destination}}
}

func TestOnlyTheOldestRegistrationOfAServerOrANameIsServed(t *testing.T) {
	config := serving([]string{"*"},
		argocd.Cluster{Name: "preview", Server: previewServer},
		argocd.Cluster{Name: "again", Server: previewServer},
		argocd.Cluster{Name: "Preview", Server: "https://same-name.example"},
		argocd.Cluster{Name: "in-cluster", Server: "https://hubs-name.example"},
		argocd.Cluster{Name: "hub", Server: argocd.InClusterServer},
		argocd.Cluster{Name: "tenant", Project: "shop", Server: "https://tenant.example"})
	served := map[string]bool{}
	for _, c := range config.Clusters {
		if registration, ok := config.ServedAt(c.Server); ok {
			served[registration.Name] = true
		}
	}
	NewWithT(t).Expect(served).To(Equal(map[string]bool{"preview": true}))
}

func TestATenantsRegistrationOfAServedURLGrantsNothing(t *testing.T) {
	g := NewWithT(t)
	clusters := []argocd.Cluster{{Name: "preview", Server: previewServer}, {Name: "mine", Project: "shop", Server: previewServer}}
	site := argocd.Site{Server: previewServer}
	for _, destination := range []argocd.Destination{{Name: "mine"}, {Name: "preview"}, {Server: previewServer}} {
		unlisted := serving([]string{"*"}, clusters...).On(site)
		g.Expect(unlisted.Permit(deployingTo(destination)).Refusal).NotTo(BeEmpty(), "%+v", destination)
		g.Expect(unlisted.MayDeployHere(deployingTo(destination))).To(BeTrue(), "%+v", destination)
		g.Expect(serving([]string{"*", "shop/mine"}, clusters...).On(site).Permit(deployingTo(destination)).Refusal).To(BeEmpty(), "%+v", destination)
	}
}

func TestWhichApplicationsMayDeployOnASite(t *testing.T) {
	config := serving([]string{"preview"}, argocd.Cluster{Name: "preview", Server: previewServer}).
		On(argocd.Site{Server: previewServer, Aliases: []string{"https://alias.example"}})
	for server, want := range map[string]bool{
		previewServer: true, "https://alias.example": true, "https://PREVIEW.example:443/?second=1": true,
		previewServer + "/clusters/other": false, "https://prod.example": false, argocd.InClusterServer: false,
	} {
		NewWithT(t).Expect(config.MayDeployHere(deployingTo(argocd.Destination{Server: server}))).To(Equal(want), server)
	}
}
