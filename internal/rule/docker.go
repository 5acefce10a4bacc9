package rule

import (
	"bytes"
	"encoding/json"
	"net/url"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The fields of a .dockerconfigjson that are keyed by registry.
const (
	fieldAuths       = "auths"
	fieldCredHelpers = "credHelpers"
)

// jsonObject is a JSON object with its values left undecoded, so that unknown fields are preserved.
type jsonObject map[string]json.RawMessage

// decodeObject drops the decoder's error, which can quote a credential.
func decodeObject(text []byte) (jsonObject, bool) {
	var o jsonObject
	if json.Unmarshal(text, &o) != nil || o == nil {
		return nil, false
	}
	return o, true
}

// mergeDockerConfigs joins two values of a Secret's key registry by registry.
// Where they conflict, the later one's entry is taken whole.
func mergeDockerConfigs(key string, earlier, later []byte) (merged []byte, conflict, valid bool) {
	if key == corev1.DockerConfigKey {
		// The legacy format has its registries at the top.
		return mergeObjects(earlier, later, mergeRegistries)
	}
	return mergeObjects(earlier, later, mergeConfigFields)
}

// mergeFunc adds the fields of one JSON object to another.
type mergeFunc func(into, from jsonObject) (conflict, valid bool)

func mergeObjects(earlier, later []byte, merge mergeFunc) (merged []byte, conflict, valid bool) {
	into, validEarlier := decodeObject(earlier)
	from, validLater := decodeObject(later)
	if !validEarlier || !validLater {
		return nil, false, false
	}
	conflict, valid = merge(into, from)
	if !valid {
		return nil, false, false
	}
	merged, err := json.Marshal(into)
	return merged, conflict, err == nil
}

func mergeConfigFields(into, from jsonObject) (conflict, valid bool) {
	for field, merge := range map[string]mergeFunc{fieldAuths: mergeRegistries, fieldCredHelpers: mergeFields} {
		if isNull(into[field]) || isNull(from[field]) {
			continue
		}
		merged, fieldConflict, fieldValid := mergeObjects(into[field], from[field], merge)
		if !fieldValid {
			return false, false
		}
		conflict = conflict || fieldConflict
		into[field] = merged
		delete(from, field)
	}
	otherConflict, valid := mergeFields(into, from)
	return conflict || otherConflict, valid
}

// mergeRegistries also drops an overridden entry that spells its registry in
// another way, since the kubelet would go on trying it.
func mergeRegistries(into, from jsonObject) (conflict, valid bool) {
	laterEntries := map[string][]json.RawMessage{}
	for address, entry := range from {
		if !isNull(entry) {
			registry := registryOf(address)
			laterEntries[registry] = append(laterEntries[registry], entry)
		}
	}
	for address, entry := range into {
		later := laterEntries[registryOf(address)]
		repeated := slices.ContainsFunc(later, func(other json.RawMessage) bool { return sameJSON(entry, other) })
		if len(later) > 0 && !repeated && !isNull(entry) {
			conflict = true
			delete(into, address)
		}
	}
	otherConflict, valid := mergeFields(into, from)
	return conflict || otherConflict, valid
}

func mergeFields(into, from jsonObject) (conflict, valid bool) {
	for field, value := range from {
		switch old := into[field]; {
		case isNull(old):
			into[field] = value
		case !isNull(value):
			conflict = conflict || !sameJSON(old, value)
			into[field] = value
		}
	}
	return conflict, true
}

// registryOf is the name under which the kubelet files a credential. It ignores
// the scheme, and /v1/ or /v2/ at the start of the path.
func registryOf(address string) string {
	withScheme := address
	if !strings.HasPrefix(address, "https://") && !strings.HasPrefix(address, "http://") {
		withScheme = "https://" + address
	}
	parsed, err := url.Parse(withScheme)
	if err != nil {
		return address
	}
	path := parsed.Path
	if strings.HasPrefix(path, "/v1/") || strings.HasPrefix(path, "/v2/") {
		path = path[len("/v1"):]
	}
	if path == "/" {
		return parsed.Host
	}
	return parsed.Host + path
}

// isNull is also true of a field that is absent.
func isNull(value json.RawMessage) bool { return value == nil || string(value) == "null" }

// sameJSON ignores spacing, escapes and the order of fields.
func sameJSON(a, b json.RawMessage) bool {
	if bytes.Equal(a, b) {
		return true
	}
	var x, y any
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}
