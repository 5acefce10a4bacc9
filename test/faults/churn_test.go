package faults_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/kit"
)

// model is what the cluster should come to.
type model struct {
	*kit.Kit
	random *rand.Rand
	serial int
	apps   []*argocd.Application
	// kept are the namespaces that an Application has asked to keep, or that the test has made.
	kept  map[string]bool
	rules map[string]*v1alpha1.SecretSync
	// sources has the token of each rule, which is named after it.
	sources map[string]string
}

func TestChurnEndsAsTheModelSaysAndLeaksNothing(t *testing.T) {
	t.Parallel()
	m := &model{
		Kit: kit.New(t, kit.Argo2), random: rand.New(rand.NewPCG(7, 7)),
		kept: map[string]bool{}, rules: map[string]*v1alpha1.SecretSync{}, sources: map[string]string{},
	}
	c := m.Run()
	for range 3 {
		for step := range 40 {
			m.step()
			if step%15 == 14 {
				// Each claim is recorded by now, so only teardowns and copies are caught midway.
				c.Kill()
				c = m.Run()
			}
		}
		m.check()
	}

	// From here on one process serves, and each round ends with no Application and no rule.
	// It collects garbage so often that a few scrapes bring the size of its live heap up to date.
	m.Must(c.Stop())
	c = m.RunWithEnv([]string{"GOGC=10"})
	var goroutines, heap []float64
	for range 3 {
		for range 50 {
			m.step()
		}
		m.check()
		for len(m.apps) > 0 {
			m.close()
		}
		for name := range m.rules {
			m.drop(name)
		}
		m.check()
		m.Settle(c)
		goroutines, heap = append(goroutines, m.lowest(c, "go_goroutines")), append(heap, m.lowest(c, "go_gc_heap_live_bytes"))
	}
	t.Logf("After each round: %v goroutines, %.0f live bytes", goroutines, heap)
	m.Expect(goroutines[2]).To(BeNumerically("<=", goroutines[0]+3))
	m.Expect(heap[2] - heap[0]).To(BeNumerically("<=", 256<<10))
}

// lowest is a gauge's minimum over many scrapes, which leaves out what a scrape itself uses.
func (m *model) lowest(c *kit.Controller, gauge string) float64 {
	lowest := math.Inf(1)
	for range 50 {
		lowest = min(lowest, m.Scrape(c).Sum(gauge))
	}
	return lowest
}

func (m *model) step() {
	m.serial++
	rule := fmt.Sprint("rule-", m.random.IntN(3))
	switch choice := m.random.IntN(10); {
	case choice < 4:
		m.open()
	case choice < 6 && len(m.apps) > 0:
		m.close()
	case choice == 6:
		name := fmt.Sprint("churn-selected-", m.serial)
		m.Namespace(name, "churn=selected")
		m.kept[name] = true
	case choice == 7 && m.rules[rule] != nil:
		m.drop(rule)
	default:
		m.sources[rule] = fmt.Sprint("t", m.serial)
		m.Apply("{apiVersion: v1, kind: Secret, metadata: {namespace: default, name: " + rule + "}, stringData: {token: " + m.sources[rule] + "}}")
		m.rules[rule] = m.Sync(rule, "targetApplications: {projects: ['*']}, targetNamespaceSelector: {matchLabels: {churn: selected}}, sourceNamespace: default, sourceSecretName: "+rule)
	}
}

func (m *model) open() {
	name := fmt.Sprint("churn-", m.serial)
	namespace, onDelete := name, "delete"
	if len(m.apps) > 0 && m.random.IntN(3) == 0 {
		namespace = m.apps[m.random.IntN(len(m.apps))].Spec.Destination.Namespace
	}
	if m.random.IntN(5) == 0 {
		onDelete, m.kept[namespace] = "keep", true
	}
	m.apps = append(m.apps, m.Preview(name, kit.Into(namespace), kit.Annotated("berth.dev/on-delete="+onDelete)))
}

func (m *model) close() {
	i := m.random.IntN(len(m.apps))
	m.Delete(m.apps[i])
	m.apps = slices.Delete(m.apps, i, i+1)
}

func (m *model) drop(rule string) {
	m.Delete(m.rules[rule])
	delete(m.rules, rule)
}

func (m *model) check() {
	m.T.Helper()
	want := map[string]bool{}
	seed := func(namespace string) {
		for rule := range m.rules {
			want["copy "+namespace+"/"+rule+"="+m.sources[rule]] = true
		}
	}
	for name := range m.kept {
		if want["namespace "+name] = true; strings.HasPrefix(name, "churn-selected-") {
			seed(name)
		}
	}
	for _, app := range m.apps {
		want["application "+app.Name], want["namespace "+app.Spec.Destination.Namespace] = true, true
		seed(app.Spec.Destination.Namespace)
	}
	m.Eventually(m.actual).Should(ConsistOf(slices.Collect(maps.Keys(want))))
}

func (m *model) actual() (found []string) {
	var (
		apps       argocd.ApplicationList
		namespaces corev1.NamespaceList
		copies     corev1.SecretList
	)
	m.Must(m.Client.List(m.Ctx, &apps))
	m.Must(m.Client.List(m.Ctx, &namespaces))
	m.Must(m.Client.List(m.Ctx, &copies, client.MatchingLabels{"berth.dev/copy": "true"}))
	for _, app := range apps.Items {
		found = append(found, "application "+app.Name)
	}
	for _, ns := range namespaces.Items {
		if strings.HasPrefix(ns.Name, "churn-") {
			found = append(found, "namespace "+ns.Name+map[bool]string{true: " (Terminating)"}[ns.DeletionTimestamp != nil])
		}
	}
	for _, secret := range copies.Items {
		found = append(found, "copy "+secret.Namespace+"/"+secret.Name+"="+string(secret.Data["token"]))
	}
	return found
}
