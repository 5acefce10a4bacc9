package rule

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
)

const (
	namespaceVariable = "NAMESPACE"
	clusterVariable   = "CLUSTER"
	// maxExpandedBytes is the most that Kubernetes stores in a Secret or a ConfigMap.
	maxExpandedBytes = 1 << 20
)

// Place is where a template is written. Its fields are the values of the variables.
type Place struct {
	Namespace, Cluster string
}

// samplePlace stands in for any other while a template is checked.
var samplePlace = Place{Namespace: "namespace", Cluster: v1alpha1.InCluster}

func (p Place) lookup(name string) (string, bool) {
	switch name {
	case namespaceVariable:
		return p.Namespace, true
	case clusterVariable:
		return p.Cluster, true
	}
	return "", false
}

// unknownVariableError has the name apart, since one in stringData may be a part of a password.
type unknownVariableError struct{ name string }

func (e *unknownVariableError) Error() string { return "it has a ${ that starts no known variable" }

var errExpandsTooFar = fmt.Errorf("its variables take it past the limit of %d MiB", maxExpandedBytes>>20)

// expand replaces each ${NAME}, and each $${ with ${. What it puts in is never expanded again.
func expand(text string, lookup func(name string) (string, bool)) (string, error) {
	var expanded strings.Builder
	for {
		before, rest, found := strings.Cut(text, "${")
		expanded.WriteString(before)
		name, after, isClosed := strings.Cut(rest, "}")
		switch value, isKnown := lookup(name); {
		case expanded.Len() > maxExpandedBytes:
			return "", errExpandsTooFar
		case !found:
			return expanded.String(), nil
		case strings.HasSuffix(before, "$"):
			expanded.WriteString("{")
			text = rest
		case !isKnown || !isClosed:
			return "", &unknownVariableError{name: name}
		default:
			expanded.WriteString(value)
			text = after
		}
	}
}

// substitute replaces the variables in an object's JSON. checkVariables has found them to be only inside string values.
func substitute(object string, place Place) ([]byte, error) {
	text, err := expand(object, func(name string) (string, bool) {
		value, isKnown := place.lookup(name)
		quoted, _ := json.Marshal(value) // A string cannot fail.
		return string(quoted[1 : len(quoted)-1]), isKnown
	})
	return []byte(text), err
}

// checkVariables refuses a variable that is unknown, or that could change what the admission policy has checked:
// a tenant chooses the name of a namespace, and could call it admin or secrets.
func checkVariables(object []byte, kind schema.GroupVersionKind) error {
	fixed := []string{".apiVersion", ".kind", ".metadata.name", ".roleRef"}
	if kind.Group == rbacv1.GroupName {
		fixed = append(fixed, ".rules")
	}
	return eachString(object, "", func(path, text string, isFieldName bool) error {
		if !strings.Contains(text, "${") {
			return nil
		}
		isFixed := slices.ContainsFunc(fixed, func(field string) bool { return strings.HasPrefix(path+".", field+".") })
		if isFieldName || isFixed || path == ".subjects.kind" {
			return fmt.Errorf("%s has a variable, and none may change an object's structure, kind, name or role; write it out", parse.Quote(path[1:]))
		}
		_, err := expand(text, samplePlace.lookup)
		if unknown, ok := errors.AsType[*unknownVariableError](err); ok {
			return fmt.Errorf("%s has the unknown variable %s; use ${%s} or ${%s}, or write $${ for a literal ${",
				parse.Quote(path[1:]), parse.Quote(unknown.name), namespaceVariable, clusterVariable)
		}
		return err
	})
}

// placeholder is how people and other tools write a variable.
var placeholder = regexp.MustCompile(`\$[{(]? ?[A-Za-z]|\{\{`)

// findPlaceholder is the path of a name or a subject that looks like a variable, or empty. No real one has such characters.
func findPlaceholder(object []byte) (found string) {
	_ = eachString(object, "", func(path, text string, _ bool) error { // It visits JSON that has been read before.
		if (path == ".metadata.name" || strings.HasPrefix(path, ".subjects.") || path == ".roleRef.name") && placeholder.MatchString(text) {
			found = cmp.Or(found, path[1:]+" "+parse.Quote(text))
		}
		return nil
	})
	return found
}

// eachString visits the field names and the string values of some JSON. A path has no list indexes.
func eachString(value json.RawMessage, path string, visit func(path, text string, isFieldName bool) error) error {
	var (
		text   string
		items  []json.RawMessage
		fields map[string]json.RawMessage
	)
	switch value[0] {
	case '"':
		if err := json.Unmarshal(value, &text); err != nil {
			return err
		}
		return visit(path, text, false)
	case '[':
		err := json.Unmarshal(value, &items)
		for _, item := range items {
			err = cmp.Or(err, eachString(item, path, visit))
		}
		return err
	case '{':
		err := json.Unmarshal(value, &fields)
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			err = cmp.Or(err, visit(path+"."+name, name, true), eachString(fields[name], path+"."+name, visit))
		}
		return err
	}
	return nil
}
