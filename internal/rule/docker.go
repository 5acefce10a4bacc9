package rule

import (
	"bytes"
	"encoding/json"
	"reflect"
)

// object keeps the fields of a docker config that Berth does not know.
type object map[string]json.RawMessage

// decodeObject drops the decoder's error, which can quote a credential.
func decodeObject(text []byte) (object, bool) {
	var o object
	if json.Unmarshal(text, &o) != nil || o == nil {
		return nil, false
	}
	return o, true
}

// mergeDockerConfigs joins two configs registry by registry. Where they clash,
// the later one's entry is taken whole. The legacy .dockercfg has its
// registries at the top, and so merges in the same way.
func mergeDockerConfigs(earlier, later []byte) (merged []byte, clash, valid bool) {
	return mergeObjects(earlier, later, func(key string) bool { return key == "auths" || key == "credHelpers" })
}

func mergeObjects(earlier, later []byte, holdsRegistries func(key string) bool) (merged []byte, clash, valid bool) {
	into, validEarlier := decodeObject(earlier)
	from, validLater := decodeObject(later)
	if !validEarlier || !validLater {
		return nil, false, false
	}
	for key, value := range from {
		old, taken := into[key]
		switch {
		case !taken || string(old) == "null":
		case string(value) == "null":
			value = old
		case holdsRegistries(key):
			var inner bool
			if value, inner, valid = mergeObjects(old, value, func(string) bool { return false }); !valid {
				return nil, false, false
			}
			clash = clash || inner
		case !sameJSON(old, value):
			clash = true
		}
		into[key] = value
	}
	merged, err := json.Marshal(into)
	return merged, clash, err == nil
}

// sameJSON looks past spacing, escapes and the order of fields.
func sameJSON(a, b json.RawMessage) bool {
	var x, y any
	return bytes.Equal(a, b) || json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}
