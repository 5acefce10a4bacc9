package migrate_test

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-dev/berth/internal/cli/migrate"
)

// This file is the documented rules of each old tool and of a Secret's types, written without any of the package's own code.

const (
	reflector  = "reflector.v1.k8s.emberstack.com/"
	replicator = "replicator.v1.mittwald.de/"
)

func anyPatternMatches(list, name string) bool {
	return slices.ContainsFunc(strings.Split(list, ","), func(pattern string) bool {
		pattern = strings.TrimSpace(pattern)
		return pattern != "" && regexp.MustCompile("^(?:"+pattern+")$").MatchString(name)
	})
}

func selectorMatches(text string, ns migrate.Namespace) bool {
	selector, err := labels.Parse(text)
	return err == nil && selector.Matches(ns.Labels)
}

// inReflectorList: a namespace is in a list by its name or by its labels, and a list with neither has all.
func inReflectorList(source migrate.Object, list string, ns migrate.Namespace) bool {
	patterns, selector := source.Annotations[reflector+list], source.Annotations[reflector+list+"-selector"]
	return patterns == "" && selector == "" || anyPatternMatches(patterns, ns.Name) || selector != "" && selectorMatches(selector, ns)
}

// oldToolsWrite says whether either tool writes a source's data to its name in a namespace. existing is what has that name there, or nil.
func oldToolsWrite(source migrate.Object, ns migrate.Namespace, existing *migrate.Object) bool {
	if ns.Name == source.Namespace {
		return false
	}
	isOn := func(key string) bool { return strings.EqualFold(source.Annotations[key], "true") }
	pulls := func(key string) bool {
		return existing != nil && existing.Annotations[key] == source.Namespace+"/"+source.Name
	}

	allowed := isOn(reflector+"reflection-allowed") && inReflectorList(source, "reflection-allowed-namespaces", ns)
	automatic := isOn(reflector+"reflection-auto-enabled") && inReflectorList(source, "reflection-auto-namespaces", ns)
	byHand := pulls(reflector+"reflects") && existing.Annotations[reflector+"auto-reflects"] == ""
	reflected := allowed && (byHand || automatic && (existing == nil || pulls(reflector+"reflects")))

	selector, hasSelector := source.Annotations[replicator+"replicate-to-matching"]
	pushed := anyPatternMatches(source.Annotations[replicator+"replicate-to"], ns.Name) || hasSelector && selectorMatches(selector, ns)
	pulled := pulls(replicator+"replicate-from") && isOn(replicator+"replication-allowed") &&
		anyPatternMatches(source.Annotations[replicator+"replication-allowed-namespaces"], ns.Name)

	return reflected || pushed || pulled
}

var neededKeys = map[corev1.SecretType][]string{
	corev1.SecretTypeTLS:              {corev1.TLSCertKey, corev1.TLSPrivateKeyKey},
	corev1.SecretTypeDockerConfigJson: {corev1.DockerConfigJsonKey},
}

// canBeKeptWhole says whether an object, which may be nil, can hold just the source's data and still have its keys and its type.
func canBeKeptWhole(source migrate.Object, existing *migrate.Object) bool {
	if existing == nil {
		return true
	}
	for key := range existing.Data {
		if _, has := source.Data[key]; !has {
			return false
		}
	}
	return existing.Type != corev1.SecretTypeDockerConfigJson || string(source.Data[corev1.DockerConfigJsonKey]) == "{}"
}
