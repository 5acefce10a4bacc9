package rule

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// Resolve gives the rule its Content or its Problem. sourceData holds each
// source that exists.
func (r *Rule) Resolve(sourceData map[Ref]*SourceData) {
	for i := range r.Sources {
		r.Sources[i].Missing = sourceData[r.Sources[i].Ref] == nil
	}
	if r.Problem == nil {
		r.Content, r.Problem = r.merge(sourceData)
		r.PullSecretProblem = r.checkPullSecret()
	}
}

// Withdrawn reports whether the rule asks for its copies to be removed.
func (r *Rule) Withdrawn() bool {
	return r.DeleteWhenMissing && r.Problem != nil && r.Problem.Reason == v1alpha1.ReasonSourceMissing
}

func (r *Rule) merge(sourceData map[Ref]*SourceData) (*Content, *Problem) {
	m := merger{lastWins: r.LastWins, data: map[string][]byte{}, from: map[string]string{}, binary: sets.New[string]()}
	for _, source := range r.Sources {
		if source.Missing && !source.Optional {
			return nil, &Problem{v1alpha1.ReasonSourceMissing, source.String() + " does not exist; create it, or correct the source's name"}
		}
	}

	m.dockerFormat = r.dockerFormat(sourceData)
	var types []corev1.SecretType
	for _, source := range r.Sources {
		if source.Missing {
			continue
		}
		data := sourceData[source.Ref]
		if problem := m.add(source, data); problem != nil {
			return nil, problem
		}
		types = append(types, cmp.Or(m.dockerFormat, data.Type, corev1.SecretTypeOpaque))
	}
	if len(types) == 0 {
		return nil, &Problem{v1alpha1.ReasonSourceMissing, "none of the sources exists; create at least one"}
	}
	size := 0
	for _, value := range m.data {
		size += len(value)
	}
	if size > corev1.MaxSecretSize {
		return nil, problemf(v1alpha1.ReasonTooLarge,
			"the sources add up to %d bytes, and a %s holds at most 1 MiB; pick fewer keys with items", size, r.TargetKind().Kind)
	}
	if r.ToConfigMap {
		return m.configMap(), nil
	}
	secretType, problem := chooseType(r.Type, types, m.data)
	if problem != nil {
		return nil, problem
	}
	return &Content{Type: secretType, Data: m.data, Digest: DigestOf(m.data)}, nil
}

// merger collects the keys of a rule's sources, in order.
type merger struct {
	lastWins bool
	// dockerFormat is the type that docker configs are converted to, or empty.
	dockerFormat corev1.SecretType
	data         map[string][]byte
	// from names the sources that each key may have come from.
	from map[string]string
	// binary has the keys that came from a ConfigMap's binaryData.
	binary sets.Set[string]
}

func (m *merger) configMap() *Content {
	for key, value := range m.data {
		if !utf8.Valid(value) {
			m.binary.Insert(key)
		}
	}
	return &Content{Data: m.data, Binary: m.binary, Digest: (&SourceData{Data: m.data, Binary: m.binary}).Digest()}
}

func (m *merger) add(source Source, data *SourceData) *Problem {
	if data.IsCopy {
		return &Problem{v1alpha1.ReasonSourceRefused, source.String() + " is a copy that Berth made; name its source instead"}
	}
	if IsToken(data.Type) {
		return problemf(v1alpha1.ReasonSourceRefused,
			"%s has type %s, a credential for the cluster itself, which is never copied", source.Ref, data.Type)
	}
	for _, item := range itemsOf(source, data) {
		value, ok := data.Data[item.Key]
		if !ok && source.Optional {
			continue
		}
		if !ok {
			return problemf(v1alpha1.ReasonKeyMissing,
				"%s has no key %q; add it, correct items, or mark the source optional", source.Ref, item.Key)
		}
		key := cmp.Or(item.TargetKey, item.Key)
		if m.converts(key, data) {
			converted, valid := convertDockerConfig(value, m.dockerFormat)
			if !valid {
				return problemf(v1alpha1.ReasonInvalidContent,
					"key %q of %s is not a docker config, a JSON object of registries", item.Key, source.Ref)
			}
			key, value = dockerKeys[m.dockerFormat], converted
		}
		if data.Binary.Has(item.Key) {
			m.binary.Insert(key)
		}
		if problem := m.set(key, value, source.Ref); problem != nil {
			return problem
		}
	}
	return nil
}

// converts reports whether a key is a docker config in the other format. A source
// that already has the right type keeps its extra keys as they are.
func (m *merger) converts(key string, data *SourceData) bool {
	sourceNeedsConversion := m.dockerFormat != "" && data.Type != m.dockerFormat
	return sourceNeedsConversion && isDockerKey(key) && key != dockerKeys[m.dockerFormat]
}

// itemsOf are the keys that a source gives: those it names, or else all.
func itemsOf(source Source, data *SourceData) []v1alpha1.Item {
	if source.Items != nil {
		return source.Items
	}
	var items []v1alpha1.Item
	for _, key := range slices.Sorted(maps.Keys(data.Data)) {
		items = append(items, v1alpha1.Item{Key: key})
	}
	return items
}

func (m *merger) set(key string, value []byte, from Ref) *Problem {
	if problems := validation.IsConfigMapKey(key); len(problems) > 0 {
		return problemf(v1alpha1.ReasonInvalidRule,
			"%q is not a Secret's key: %s", key, problems[0])
	}
	origin := from.String()
	if earlier, taken := m.data[key]; taken && !bytes.Equal(earlier, value) {
		what, conflict := "different values", true
		if isDockerKey(key) {
			var valid bool
			value, conflict, valid = mergeDockerConfigs(key, earlier, value)
			if !valid {
				return problemf(v1alpha1.ReasonInvalidContent,
					"key %q of %s or of %s is not a docker config, a JSON object of registries", key, m.from[key], from)
			}
			what, origin = "different entries for one registry", m.from[key]+" or "+origin
		}
		if conflict && !m.lastWins {
			return problemf(v1alpha1.ReasonKeyConflict,
				"%s and %s give key %q %s; rename or drop one with items, or set onKeyConflict: LastWins", m.from[key], from, key, what)
		}
	}
	m.data[key], m.from[key] = value, origin
	return nil
}
