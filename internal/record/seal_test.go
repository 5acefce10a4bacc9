package record_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/internal/record"
)

func TestOnlyTheSealedRecordOfTheSameNamespaceIsAccepted(t *testing.T) {
	g := NewWithT(t)
	sealer, plain := &record.Sealer{Key: []byte("key")}, fixture(t, "v4-kept.json")
	sealed := sealer.Seal("web", plain)
	g.Expect(sealer.Accepts(record.ProofOf("web", sealed))).To(BeTrue())
	g.Expect(record.Parse(sealed)).To(Equal(fixtures()["v4-kept.json"]))

	g.Expect(sealer.Accepts(record.ProofOf("payments", sealed))).To(BeFalse())
	for name, text := range map[string]string{
		"unsealed":       plain,
		"another key":    (&record.Sealer{Key: []byte("other")}).Seal("web", plain),
		"edited":         strings.Replace(sealed, `"wasKept":true`, `"wasKept":false`, 1),
		"a field added":  strings.TrimSuffix(sealed, "}") + `,"kept":null}`,
		"a text added":   strings.TrimSuffix(sealed, "}") + `,"leftBy":"x"}`,
		"the seal twice": strings.TrimSuffix(sealed, "}") + `,"kept":null` + sealed[strings.LastIndex(sealed, `,"seal"`):],
	} {
		g.Expect(sealer.Accepts(record.ProofOf("web", text))).To(BeFalse(), name)
	}
}

func TestAnInheritedRecordIsAcceptedUntilItChanges(t *testing.T) {
	g := NewWithT(t)
	for _, text := range []string{fixture(t, "v3-remote.json"), (&record.Sealer{Key: []byte("lost")}).Seal("web", fixture(t, "v4-kept.json"))} {
		sealer := &record.Sealer{Key: []byte("key"), Inherited: []string{record.ProofOf("web", text).Identity()}}
		g.Expect(sealer.Accepts(record.ProofOf("web", text))).To(BeTrue())
		g.Expect(sealer.Accepts(record.ProofOf("payments", text))).To(BeFalse())
		g.Expect(sealer.Accepts(record.ProofOf("web", strings.TrimSuffix(text, "}")+`,"owned":false}`))).To(BeFalse())
	}
}

// Clusters hold such records, so the text never changes.
func TestTheSealStaysAsItIsStored(t *testing.T) {
	sealed := (&record.Sealer{Key: []byte("key")}).Seal("web", `{"version":4,"uid":"a","owned":true}`)
	g := NewWithT(t)
	g.Expect(sealed).To(Equal(`{"version":4,"uid":"a","owned":true,"seal":"4358b20529f9d48088cf35e314cfa1a1"}`))
	g.Expect(record.ProofOf("web", sealed).Identity()).To(Equal("67377e97f32c81bc3495466897221eb0"))
}
