package migrate

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/rule"
)

// sourcesType is the blank targetType, with which a copy gets the type of its source.
const sourcesType corev1.SecretType = ""

// namespacesByType has the namespaces that need each targetType.
type namespacesByType map[corev1.SecretType]sets.Set[string]

// groupByType sorts the namespaces that a flow reaches. It leaves out, with a note, each whose object a SecretSync would damage.
func (t *translator) groupByType(f *flow) namespacesByType {
	byType := namespacesByType{}
	for namespace := range f.reached {
		target := f.targetIn(namespace)
		targetType, misfit := f.fit(t.objects[target])
		if misfit != "" {
			t.note(target, "Left out, so nothing updates it once the old controller is off: "+misfit+", and run migrate again before you apply this")
			continue
		}
		if byType[targetType] == nil {
			byType[targetType] = sets.New[string]()
		}
		byType[targetType].Insert(namespace)
	}
	return byType
}

// fit gives the targetType with which an object, which may be nil, keeps its keys and its type.
// If there is none, misfit has the cause and the cure.
func (f *flow) fit(existing *Object) (targetType corev1.SecretType, misfit string) {
	if existing == nil {
		return sourcesType, ""
	}
	if own := sets.KeySet(existing.Data).Difference(sets.KeySet(f.source.Data)); len(own) > 0 {
		return "", fmt.Sprintf("an adoption would delete the keys that %s lacks: %s. Move them to another %s, or remove them",
			f.source, strings.Join(sets.List(own), ", "), existing.Kind)
	}
	if existing.Kind != rule.KindSecret {
		return sourcesType, ""
	}
	ownType := cmp.Or(existing.Type, corev1.SecretTypeOpaque)
	for _, asked := range []corev1.SecretType{sourcesType, ownType} {
		if content := f.contentAs(asked); content != nil && content.Type == ownType {
			return asked, ""
		}
	}
	return "", fmt.Sprintf("an adoption would change its type, since Berth cannot write the data of %s as %s. "+
		"Give the source the data that this type needs, or delete this Secret if it may have the source's type", f.source, ownType)
}

// contentAs asks the controller's own code what a copy holds with a targetType. It is nil if the rule would stall.
func (f *flow) contentAs(targetType corev1.SecretType) *rule.Content {
	sync := &v1alpha1.SecretSync{Spec: v1alpha1.SecretSyncSpec{
		SourceNamespace: f.source.Namespace, SourceSecretName: f.source.Name, TargetType: string(targetType),
	}}
	r := rule.FromSecretSync(sync)
	r.Resolve(map[rule.Ref]*rule.SourceData{f.source.Ref: {Type: f.source.Type, Data: f.source.Data}})
	return r.Content
}
