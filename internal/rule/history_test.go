package rule_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/rule"
)

func TestARuleThatLosesItsLastTargetIsBroken(t *testing.T) {
	g := NewWithT(t)
	for key, value := range (pairs{
		v1alpha1.AnnotationNamespaces: "a", v1alpha1.AnnotationNamespaceSelector: "a=b",
		v1alpha1.AnnotationProjects: "a", v1alpha1.AnnotationApplicationSelector: "a=b",
	}) {
		previous := rule.FromLabelled(rule.KindSecret, shared(pairs{key: value}))
		for range 2 {
			bare := rule.FromLabelled(rule.KindSecret, shared(pairs{v1alpha1.AnnotationExcludeNamespaces: "b"}))
			bare.Inherit(previous, nil)
			g.Expect(bare.Targets).To(BeNil(), key)
			g.Expect(bare.Problem.Message).To(And(ContainSubstring(`berth.dev/projects: "*"`), Not(ContainSubstring("SecretSync"))))
			previous = bare
		}
		corrected := rule.FromLabelled(rule.KindSecret, shared(pairs{v1alpha1.AnnotationProjects: "*"}))
		corrected.Inherit(previous, nil)
		g.Expect(corrected.Problem).To(BeNil())
	}

	owned := rule.FromLabelled(rule.KindSecret, shared(nil))
	owned.Inherit(rule.FromLabelled(rule.KindSecret, shared(pairs{v1alpha1.AnnotationNamespaces: "a"})), &metav1.OwnerReference{Kind: "ExternalSecret", Name: "pull"})
	g.Expect(owned.Problem.Message).To(And(ContainSubstring("ExternalSecret/pull"), ContainSubstring("SecretSync")))
}

func TestTheHistoryHoldsOnlyWhatARestartNeeds(t *testing.T) {
	g := NewWithT(t)
	created := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	labelled := func(name string, annotations pairs) *rule.Rule {
		secret := shared(annotations)
		secret.Name, secret.CreationTimestamp = name, metav1.NewTime(created)
		return rule.FromLabelled(rule.KindSecret, secret)
	}
	named := labelled("named", pairs{v1alpha1.AnnotationNamespaces: "a"})
	first, second := labelled("first", nil), labelled("second", pairs{v1alpha1.AnnotationTargetName: "first"})
	set := &rule.Snapshot{Rules: []*rule.Rule{named, first, second, labelled("plain", nil)}}

	history, err := rule.ParseHistory(rule.HistoryOf(set).Encode())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(slices.Collect(maps.Keys(history))).To(ConsistOf(named.ID, first.ID, second.ID))

	recreated := labelled("named", nil)
	recreated.Created = created.Add(time.Hour)
	recreated.Inherit(history[named.ID].Rule(named.ID), nil)
	g.Expect(recreated.Created).To(Equal(created))
	g.Expect(recreated.Targets).To(BeNil())
}

func TestOnlyARulesIDNamesAnObject(t *testing.T) {
	for id, want := range map[string]bool{
		"secretsync/a": true, "secret/ns/a": true,
		"": false, "secret/a": false, "secretsync/ns/a": false, "secret/ns/A B": false, "pod/ns/a": false,
	} {
		if _, got := rule.ObjectOf(id); got != want {
			t.Errorf("ObjectOf(%q) = %t", id, got)
		}
	}
}
