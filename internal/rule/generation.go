package rule

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
)

// Generation says what a generated Secret holds.
type Generation struct {
	// Keys get random values of some Length, once.
	Keys   []string
	Length int
	// Type is empty if the template names none. An existing Secret may then have any.
	Type corev1.SecretType
	// StringData follows the template. Place has the values of its variables, beside those of Keys.
	StringData map[string]string
	Place      Place
}

func readGeneration(secret v1alpha1.GeneratedSecret) (*Generation, error) {
	g := &Generation{
		Keys: secret.Keys, Length: int(cmp.Or(secret.Length, v1alpha1.DefaultGeneratedLength)),
		Type: corev1.SecretType(secret.Type), StringData: secret.StringData, Place: samplePlace,
	}
	sample := map[string][]byte{}
	for _, key := range slices.Concat(g.Keys, slices.Sorted(maps.Keys(g.StringData))) {
		if problems := validation.IsConfigMapKey(key); len(problems) > 0 {
			return g, fmt.Errorf("%s is not a Secret's key: %s", parse.Quote(key), problems[0])
		}
		if _, isTaken := sample[key]; isTaken {
			return g, fmt.Errorf("%s is in both keys and stringData; remove one", key)
		}
		sample[key] = bytes.Repeat([]byte("x"), g.Length)
	}
	for _, key := range g.Keys {
		if _, isVariable := samplePlace.lookup(key); isVariable && len(g.StringData) > 0 {
			return g, fmt.Errorf("in stringData, ${%s} could mean the key or the variable; rename the key", key)
		}
	}
	derived, err := g.Derive(sample)
	if err != nil {
		return g, err
	}
	maps.Copy(sample, derived)
	if IsToken(g.Type) {
		return g, fmt.Errorf("type %s is a credential for the cluster itself, which is never generated", g.Type)
	}
	if need := missingFor(g.Type, sample); need != "" {
		return g, fmt.Errorf("type %s needs %s; add it to keys or stringData", g.Type, need)
	}
	return g, nil
}

// Derive gives the values of StringData, for a Secret that has those of Keys. Its errors quote no value.
func (g *Generation) Derive(data map[string][]byte) (map[string][]byte, error) {
	derived := map[string][]byte{}
	for _, key := range slices.Sorted(maps.Keys(g.StringData)) {
		value, err := expand(g.StringData[key], func(name string) (string, bool) {
			if slices.Contains(g.Keys, name) {
				return string(data[name]), true
			}
			return g.Place.lookup(name)
		})
		if errors.Is(err, errExpandsTooFar) {
			return nil, fmt.Errorf("stringData.%s: %w", key, err)
		} else if err != nil {
			return nil, fmt.Errorf("stringData.%s: %w; use ${%s}, ${%s} or one of its keys, or write $${ for a literal ${", key, err, namespaceVariable, clusterVariable)
		}
		derived[key] = []byte(value)
	}
	return derived, nil
}

// Update is a Secret's data once it has every key, and its StringData as the template says.
type Update struct {
	Data map[string][]byte
	// DerivedKeys is the new value of the annotation that lists the keys from StringData.
	DerivedKeys string
	// Blocked is a key of StringData that holds a value from elsewhere, or empty. That may be a password, so it stays.
	Blocked string
}

// Update changes or removes only the keys that derivedKeys lists. generate makes the value of a missing key.
func (g *Generation) Update(stored map[string][]byte, derivedKeys string, generate func() []byte) (Update, error) {
	u, wasDerived := Update{Data: map[string][]byte{}}, parse.List(derivedKeys)
	for key, value := range stored {
		if !slices.Contains(wasDerived, key) || slices.Contains(g.Keys, key) {
			u.Data[key] = value
		}
	}
	for _, key := range g.Keys {
		if _, exists := u.Data[key]; !exists {
			u.Data[key] = generate()
		}
	}
	derived, err := g.Derive(u.Data)
	var written []string
	for _, key := range slices.Sorted(maps.Keys(derived)) {
		if other, exists := u.Data[key]; exists && !bytes.Equal(other, derived[key]) {
			u.Blocked = cmp.Or(u.Blocked, key)
			continue
		}
		u.Data[key], written = derived[key], append(written, key)
	}
	u.DerivedKeys = strings.Join(written, ",")
	return u, err
}
