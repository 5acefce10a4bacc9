package migrate

import (
	"fmt"
	"strings"
	"time"

	"github.com/dlclark/regexp2"

	"github.com/berth-dev/berth/internal/parse"
)

const reflectorPrefix = "reflector.v1.k8s.emberstack.com/"

// reflector reads the annotations of emberstack's reflector.
type reflector struct{}

func (reflector) isOn(object *Object, key string) bool {
	return strings.EqualFold(strings.TrimSpace(object.Annotations[reflectorPrefix+key]), "true")
}

func (r reflector) pulledFrom(target *Object) string {
	return target.Annotations[reflectorPrefix+"reflects"]
}

// isPushed holds for a mirror that reflector made itself, and deletes once its source no longer selects the namespace.
func (r reflector) isPushed(target *Object) bool { return r.isOn(target, "auto-reflects") }

func (r reflector) allowed(source *Object) scope {
	if !r.isOn(source, "reflection-allowed") {
		return noNamespace()
	}
	return r.scopeOf(source, "reflection-allowed-namespaces")
}

// pushed has only the namespaces that are in both of the source's lists.
func (r reflector) pushed(source *Object) (s scope, pushes bool) {
	if !r.isOn(source, "reflection-auto-enabled") {
		return noNamespace(), false
	}
	return r.allowed(source).and(r.scopeOf(source, "reflection-auto-namespaces")), true
}

// overwrites is true only of the source's own mirror.
func (r reflector) overwrites(source, existing *Object) bool {
	return refOf(source.Kind, r.pulledFrom(existing)) == source.Ref
}

// scopeOf joins a list of patterns and its selector. With neither, it has every namespace.
func (reflector) scopeOf(source *Object, key string) scope {
	patterns, selector := source.Annotations[reflectorPrefix+key], source.Annotations[reflectorPrefix+key+"-selector"]
	s := noNamespace()
	if selector != "" || patterns == "" {
		s = parseSelectorScope(key+"-selector", selector)
	}
	for pattern := range strings.SplitSeq(patterns, ",") {
		if pattern = strings.TrimSpace(pattern); pattern == "" {
			continue
		}
		compiled, err := regexp2.Compile(pattern, regexp2.None)
		if err != nil {
			// reflector fails on this one, and never gets to those after it.
			s.problems = append(s.problems, fmt.Sprintf("%s in %s is no regular expression", parse.Quote(pattern), key))
			break
		}
		compiled.MatchTimeout = time.Second
		s = s.or(patternScope(pattern, func(name string) bool {
			match, err := compiled.FindStringMatch(name)
			return err == nil && match != nil && match.Length == len(name)
		}))
	}
	return s
}
