package record

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
)

// sealField starts the last field of a sealed record.
const sealField = `,"seal":"`

// Sealer tells Berth's own records on one cluster from those that someone else has written or edited.
// Without an admission policy, anyone who may patch a Namespace can do either. The JSON names never change.
type Sealer struct {
	Key []byte `json:"key"`
	// Inherited has the sorted digests of the records that were there before the key. They count without a seal.
	Inherited []string `json:"inherited,omitempty"`
}

// Proof is what a Sealer needs of a stored record.
type Proof struct {
	// Digest covers the namespace's name, and the record without its seal.
	Digest, Seal string
}

// ProofOf reads the annotation of a namespace.
func ProofOf(namespace, text string) (proof Proof) {
	if i := strings.LastIndex(text, sealField); i >= 0 {
		// Whatever someone has added after the seal becomes a part of it, and so spoils it.
		text, proof.Seal = text[:i]+"}", strings.Clone(strings.TrimSuffix(text[i+len(sealField):], `"}`))
	}
	digest := sha256.Sum256([]byte(namespace + "\n" + text))
	proof.Digest = hex.EncodeToString(digest[:16])
	return proof
}

// Seal adds the seal to the result of Encode.
func (s *Sealer) Seal(namespace, text string) string {
	return strings.TrimSuffix(text, "}") + sealField + s.sealOf(ProofOf(namespace, text).Digest) + `"}`
}

// Accepts reports whether a record has this Sealer's seal, or is an inherited one.
func (s *Sealer) Accepts(proof Proof) bool {
	_, isInherited := slices.BinarySearch(s.Inherited, proof.Identity())
	return isInherited || hmac.Equal([]byte(proof.Seal), []byte(s.sealOf(proof.Digest)))
}

// Identity stands for the whole record in Sealer.Inherited.
func (p Proof) Identity() string {
	digest := sha256.Sum256([]byte(p.Digest + p.Seal))
	return hex.EncodeToString(digest[:16])
}

func (s *Sealer) sealOf(digest string) string {
	mac := hmac.New(sha256.New, s.Key)
	mac.Write([]byte(digest))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}
