package seeding

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestEveryGeneratedValueHasBothLetterCasesAndADigit(t *testing.T) {
	g := NewWithT(t)
	for range 3072 {
		g.Expect(randomValue(8)).To(And(MatchRegexp(`^[A-Za-z0-9]{8}$`), MatchRegexp(`[A-Z]`), MatchRegexp(`[a-z]`), MatchRegexp(`[0-9]`)))
	}
}
