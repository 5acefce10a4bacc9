package migrate

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/settings"
)

// tool is how one of the old tools reads its annotations.
type tool interface {
	// pushed is where a source goes by itself. pushes says that it asks for that at all.
	pushed(source *Object) (s scope, pushes bool)
	// overwrites reports whether a push writes to an object that has the source's name.
	overwrites(source, existing *Object) bool
	// allowed is where a target may pull a source.
	allowed(source *Object) scope
	// pulledFrom is the NAMESPACE/NAME that a target names, or empty.
	pulledFrom(target *Object) string
	// isPushed reports whether the tool has put that name there itself.
	isPushed(target *Object) bool
}

var tools = []tool{reflector{}, replicator{}}

// Result is the JSON of the command. It is a List, so that kubectl apply takes it.
type Result struct {
	metav1.TypeMeta `json:",inline"`
	Items           []v1alpha1.SecretSync `json:"items"`
	Notes           []Note                `json:"notes"`
}

// Note is something that cannot be translated, or that would be lost.
type Note struct {
	// Object is KIND NAMESPACE/NAME.
	Object  string `json:"object"`
	Message string `json:"message"`
}

// flow is a source and a name that its copies have. Each becomes one SecretSync for each type of copy.
type flow struct {
	source *Object
	name   string
	// scope has where the tools push to, and reached where they write today, by a push or by a pull.
	scope   scope
	reached sets.Set[string]
}

type translator struct {
	*Cluster
	objects map[rule.Ref]*Object
	flows   []*flow
	// protected are the namespaces that Berth protects when it has no flags.
	protected parse.Patterns
	result    *Result
}

// Translate gives a SecretSync for each source that one of the old tools serves.
func Translate(cluster *Cluster) *Result {
	t := &translator{Cluster: cluster, objects: map[rule.Ref]*Object{}, result: &Result{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}, Items: []v1alpha1.SecretSync{}, Notes: []Note{},
	}}
	t.protected = settings.Default().Policy().Protected
	slices.SortFunc(cluster.Objects, func(a, b Object) int { return cmp.Compare(a.String(), b.String()) })
	for i := range cluster.Objects {
		t.objects[cluster.Objects[i].Ref] = &cluster.Objects[i]
	}
	for i := range cluster.Objects {
		for _, tool := range tools {
			t.addPush(tool, &cluster.Objects[i])
			t.addPull(tool, &cluster.Objects[i])
		}
	}
	for _, f := range t.flows {
		t.addSecretSyncs(f)
	}
	slices.SortStableFunc(t.result.Notes, func(a, b Note) int { return cmp.Compare(a.Object, b.Object) })
	return t.result
}

func (t *translator) note(about rule.Ref, message string) {
	if note := (Note{Object: about.String(), Message: message}); !slices.Contains(t.result.Notes, note) {
		t.result.Notes = append(t.result.Notes, note)
	}
}

func refOf(kind, namespaceAndName string) rule.Ref {
	namespace, name, _ := strings.Cut(strings.TrimSpace(namespaceAndName), "/")
	return rule.Ref{Kind: kind, Namespace: namespace, Name: name}
}

func (t *translator) flowOf(source *Object, name string) *flow {
	if i := slices.IndexFunc(t.flows, func(f *flow) bool { return f.source == source && f.name == name }); i >= 0 {
		return t.flows[i]
	}
	f := &flow{source: source, name: name, scope: noNamespace(), reached: sets.New[string]()}
	t.flows = append(t.flows, f)
	return f
}

func (t *translator) addPush(tool tool, source *Object) {
	pushed, pushes := tool.pushed(source)
	if !pushes {
		return
	}
	f := t.flowOf(source, source.Name)
	f.scope = f.scope.or(pushed)
	for _, ns := range t.Namespaces {
		existing := t.objects[f.targetIn(ns.Name)]
		if ns.Name != source.Namespace && pushed.has(ns) && (existing == nil || tool.overwrites(source, existing)) {
			f.reached.Insert(ns.Name)
		}
	}
}

func (t *translator) addPull(tool tool, target *Object) {
	named := tool.pulledFrom(target)
	i := slices.IndexFunc(t.Namespaces, func(ns Namespace) bool { return named != "" && ns.Name == target.Namespace })
	if i < 0 || tool.isPushed(target) {
		return
	}
	switch source := t.objects[refOf(target.Kind, named)]; {
	case source == nil || source == target:
		t.note(target.Ref, "Not translated: it pulls from "+parse.Quote(named)+", and there is no such source")
	case !tool.allowed(source).has(t.Namespaces[i]):
		t.note(target.Ref, "Not translated: it pulls from "+source.String()+", which does not allow that. "+
			"If kubernetes-replicator runs with --allow-all, add the namespace yourself")
	default:
		t.flowOf(source, target.Name).reached.Insert(target.Namespace)
	}
}

func (f *flow) targetIn(namespace string) rule.Ref {
	return rule.Ref{Kind: f.source.Kind, Namespace: namespace, Name: f.name}
}
