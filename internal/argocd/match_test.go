package argocd_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/internal/argocd"
)

func TestABadGlobGrantsNothingEvenIfNegated(t *testing.T) {
	for pattern, cause := range map[string]string{
		"pr-1{":                        "braces",
		"pr-1{}":                       "braces",
		"other{}":                      "braces",
		"pr-[":                         "malformed",
		strings.Repeat("*a?", 20):      "more than 8 stars",
		strings.Repeat("{*,a}", 5):     "more than 8 stars",
		"*" + strings.Repeat("a", 5e3): "longer than 4096",
	} {
		for _, written := range []string{pattern, "!" + pattern} {
			s := newScene()
			s.project.Destinations = destinations{{Server: "*", Namespace: written}}
			permission := s.Permit(&s.app)
			g := NewWithT(t)
			g.Expect(permission.Refusal).NotTo(BeEmpty(), written)
			g.Expect(permission.BadPattern).To(And(ContainSubstring(written[:4]), ContainSubstring(cause)))
		}
	}
}

func TestADenialThatCannotBeEvaluatedDenies(t *testing.T) {
	s := newScene()
	s.project.Destinations = append(s.project.Destinations, argocd.Destination{Server: "*", Namespace: "!{pr-1,prod"})
	NewWithT(t).Expect(s.Permit(&s.app).Refusal).NotTo(BeEmpty())
}

func TestALongListOfAlternativesIsWithinTheLimits(t *testing.T) {
	s := newScene()
	s.project.Destinations = destinations{{Server: "*", Namespace: "{" + strings.Repeat("team-*-*,", 100) + "pr-*}"}}
	NewWithT(t).Expect(s.Permit(&s.app)).To(And(HaveField("Refusal", ""), HaveField("BadPattern", "")))
}

func TestASlowExpressionGrantsNothingAndLeavesTheOtherPatternsAlone(t *testing.T) {
	const slow = "/^([a-z0-9]+-?)+-apps$/"
	g, s := NewWithT(t), newScene()
	s.app.Namespace, s.project.SourceNamespaces = "team-payments-checkout-service-staging-eu", []string{slow}
	g.Expect(s.Permit(&s.app)).To(And(HaveField("Refusal", Not(BeEmpty())), HaveField("BadPattern", ContainSubstring(slow))))
	s.project.SourceNamespaces = []string{slow, "team-*"}
	g.Expect(s.Permit(&s.app).Refusal).To(BeEmpty())

	s.Parameters = argocd.ParametersFromConfigMap(&corev1.ConfigMap{Data: map[string]string{"application.namespaces": slow}})
	g.Expect(s.IgnoreReason(&s.app)).To(ContainSubstring(slow))
}

// FuzzProjectPatterns puts one pattern in each place where Berth reads one of Argo CD's.
func FuzzProjectPatterns(f *testing.F) {
	for _, pattern := range []string{"shop{", "shop{}", "!{a,{b,}}", "[!a-", `\`, "/(a+)+$/", "/(?<x/", "*a?*a?*b*", "s?op"} {
		f.Add(pattern, "shop")
	}
	f.Fuzz(func(t *testing.T, pattern, name string) {
		for place, use := range map[string]func(*scene){
			"destination":      func(s *scene) { s.project.Destinations = destinations{{Server: "*", Namespace: pattern}} },
			"server":           func(s *scene) { s.project.Destinations = destinations{{Server: pattern, Namespace: "*"}} },
			"sourceNamespaces": func(s *scene) { s.app.Namespace, s.project.SourceNamespaces = name+"-apps", []string{pattern} },
			"resources":        func(s *scene) { s.project.ClusterResourceWhitelist = kinds{{Group: "*", Kind: "*", Name: pattern}} },
		} {
			s := newScene()
			s.app.Spec.Destination.Namespace = name[:min(len(name), 63)]
			s.Parameters = argocd.ParametersFromConfigMap(&corev1.ConfigMap{Data: map[string]string{"application.namespaces": pattern}})
			use(s)
			s.IgnoreReason(&s.app)
			if permission := s.Permit(&s.app); permission.BadPattern != "" && permission.Namespace {
				t.Errorf("%q as the only %s pattern is bad, and grants a namespace: %s", pattern, place, permission.BadPattern)
			}
		}
	})
}
