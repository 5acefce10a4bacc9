package migrate

import (
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
)

const replicatorPrefix = "replicator.v1.mittwald.de/"

// replicator reads the annotations of mittwald's kubernetes-replicator.
type replicator struct{}

func (replicator) pulledFrom(target *Object) string {
	return target.Annotations[replicatorPrefix+"replicate-from"]
}

func (replicator) isPushed(*Object) bool { return false }

func (r replicator) allowed(source *Object) scope {
	if allowed, _ := strconv.ParseBool(source.Annotations[replicatorPrefix+"replication-allowed"]); !allowed {
		return noNamespace()
	}
	return r.patterns(source, "replication-allowed-namespaces")
}

// pushed has the namespaces that are in either of the source's lists.
func (r replicator) pushed(source *Object) (s scope, pushes bool) {
	_, hasPatterns := source.Annotations[replicatorPrefix+"replicate-to"]
	selector, hasSelector := source.Annotations[replicatorPrefix+"replicate-to-matching"]
	s = r.patterns(source, "replicate-to")
	if hasSelector {
		s = s.or(parseSelectorScope("replicate-to-matching", selector))
	}
	return s, hasPatterns || hasSelector
}

func (replicator) overwrites(_, _ *Object) bool { return true }

func (replicator) patterns(source *Object, key string) scope {
	s := noNamespace()
	for pattern := range strings.SplitSeq(source.Annotations[replicatorPrefix+key], ",") {
		if pattern = strings.TrimSpace(pattern); pattern == "" {
			continue
		}
		// The tool adds the anchors without a group, so a|b also matches each name that starts with a.
		compiled, err := regexp.Compile("^" + strings.TrimSuffix(strings.TrimPrefix(pattern, "^"), "$") + "$")
		if err != nil {
			s.problems = append(s.problems, fmt.Sprintf("%s in %s is no regular expression", parse.Quote(pattern), key))
			continue
		}
		s = s.or(patternScope(pattern, compiled.String(), compiled.MatchString))
	}
	return s
}

// copiedLabels are those of a source that the tool puts on the copies that it pushes, and that Berth may put there too.
func (r replicator) copiedLabels(source *Object) v1alpha1.Metadata {
	_, strips := source.Annotations[replicatorPrefix+"strip-labels"]
	if _, pushes := r.pushed(source); strips || !pushes {
		return nil
	}
	copied := maps.Clone(source.Labels)
	maps.DeleteFunc(copied, func(key, _ string) bool {
		// With either of Argo CD's labels, it would take each copy for one of its own.
		isArgoCDs := strings.HasPrefix(key, "argocd.argoproj.io/") || key == "app.kubernetes.io/instance"
		return isArgoCDs || key == v1alpha1.LabelManagedBy || strings.HasPrefix(key, v1alpha1.Prefix)
	})
	return copied
}
