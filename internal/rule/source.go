package rule

import (
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/manifest"
)

// The kinds of source.
const (
	KindSecret    = "Secret"
	KindConfigMap = "ConfigMap"
)

// Ref names a source.
type Ref struct {
	Kind, Namespace, Name string
}

func (r Ref) String() string { return r.Kind + " " + r.Namespace + "/" + r.Name }

// Source is one input of a rule.
type Source struct {
	Ref
	Items    []v1alpha1.Item
	Optional bool
	// Missing is set by Resolve.
	Missing bool
}

// SourceData is what a source holds.
type SourceData struct {
	Type corev1.SecretType
	Data map[string][]byte
	// Binary has the keys that a ConfigMap holds in binaryData.
	Binary sets.Set[string]
	IsCopy bool
}

// ConfigMapData joins a ConfigMap's two maps.
func ConfigMapData(configMap *corev1.ConfigMap) *SourceData {
	data := map[string][]byte{}
	maps.Copy(data, configMap.BinaryData)
	for key, value := range configMap.Data {
		data[key] = []byte(value)
	}
	return &SourceData{Data: data, Binary: sets.KeySet(configMap.BinaryData)}
}

// Digest is DigestOf for a ConfigMap, where it also counts which of the two maps has a key.
func (d *SourceData) Digest() Digest {
	marked := maps.Clone(d.Data)
	for key := range d.Binary {
		// No key has a slash.
		marked["binary/"+key] = nil
	}
	return DigestOf(marked)
}

// Content is what each copy holds.
type Content struct {
	Type   corev1.SecretType
	Data   map[string][]byte
	Digest Digest
	// Binary has the keys of a ConfigMap that go in binaryData.
	Binary sets.Set[string]
	// Immutable is set by a template's ConfigMap that asks for it.
	Immutable bool

	// Manifest takes the place of Data for any other kind. Digest is then that of its body, if Berth owns the kind whole.
	Manifest *manifest.Manifest
	// Generate takes the place of Data and Digest for a Secret of random values.
	Generate *Generation
}

// Digest stands in for a Secret's data. It never leaves the process's memory.
type Digest [sha256.Size]byte

// DigestOf hashes a Secret's data. Each key and value is prefixed with its length, so that their boundaries count.
func DigestOf(data map[string][]byte) Digest {
	hash := sha256.New()
	var frame []byte
	for _, key := range slices.Sorted(maps.Keys(data)) {
		frame = binary.AppendUvarint(frame[:0], uint64(len(key)))
		frame = binary.AppendUvarint(append(frame, key...), uint64(len(data[key])))
		hash.Write(frame)
		hash.Write(data[key])
	}
	return Digest(hash.Sum(nil))
}

// DigestOfBody hashes the result of manifest.BodyOf.
func DigestOfBody(body string) Digest { return sha256.Sum256([]byte(body)) }

// IsToken reports whether Secrets of a type are credentials for the cluster
// itself, which Kubernetes would honour or mint anew in a copy.
func IsToken(secretType corev1.SecretType) bool {
	return secretType == corev1.SecretTypeServiceAccountToken || secretType == corev1.SecretTypeBootstrapToken
}
