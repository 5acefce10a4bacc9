package rule

import (
	"bytes"
	"encoding/json"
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
		case !bytes.Equal(canonical(old), canonical(value)):
			clash = true
		}
		into[key] = value
	}
	merged, err := json.Marshal(into)
	return merged, clash, err == nil
}

// canonical removes the spacing and the field order from an entry.
func canonical(entry json.RawMessage) []byte {
	if fields, ok := decodeObject(entry); ok {
		if sorted, err := json.Marshal(fields); err == nil {
			return sorted
		}
	}
	return entry
}
