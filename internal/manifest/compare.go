package manifest

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/api/resource"
)

// IsMetBy reports whether the body of a stored object has every field of the Manifest's. It may have more.
func (m *Manifest) IsMetBy(stored string) bool {
	// Berth itself and other controllers add entries to a ServiceAccount's lists.
	c := comparison{listsMayGrow: m.Kind == ServiceAccount, zeroesAreStored: m.typed != nil}
	return c.covers(json.RawMessage(stored), json.RawMessage(m.Body))
}

type comparison struct {
	listsMayGrow bool
	// zeroesAreStored holds for a body that was encoded from its Go type, which has left out those that the API server would.
	zeroesAreStored bool
}

// covers takes nil for a field that is not stored.
func (c comparison) covers(stored, wanted json.RawMessage) bool {
	switch {
	case bytes.Equal(stored, wanted) || string(wanted) == "null":
		return true
	case wanted[0] == '{':
		return c.coversFields(stored, wanted)
	case wanted[0] == '[':
		return c.coversItems(stored, wanted)
	case stored == nil:
		// The API server leaves most zero values out.
		return !c.zeroesAreStored && slices.Contains([]string{`""`, "0", "false"}, string(wanted))
	}
	// It also rewrites a quantity, such as 0.5 to "500m". Any other spelling is an edit, as "1.1" for the version "1.10" is.
	var quantity resource.Quantity
	return json.Unmarshal(wanted, &quantity) == nil && string(stored) == strconv.Quote(quantity.String())
}

func (c comparison) coversFields(stored, wanted json.RawMessage) bool {
	var storedFields, wantedFields map[string]json.RawMessage
	if json.Unmarshal(wanted, &wantedFields) != nil || stored != nil && json.Unmarshal(stored, &storedFields) != nil {
		return false
	}
	for name, value := range wantedFields {
		if !c.covers(storedFields[name], value) {
			return false
		}
	}
	return true
}

func (c comparison) coversItems(stored, wanted json.RawMessage) bool {
	var storedItems, wantedItems []json.RawMessage
	if json.Unmarshal(wanted, &wantedItems) != nil || stored != nil && json.Unmarshal(stored, &storedItems) != nil {
		return false
	}
	if !c.listsMayGrow {
		return slices.EqualFunc(storedItems, wantedItems, c.covers)
	}
	return !slices.ContainsFunc(wantedItems, func(item json.RawMessage) bool {
		return !slices.ContainsFunc(storedItems, func(candidate json.RawMessage) bool { return c.covers(candidate, item) })
	})
}
