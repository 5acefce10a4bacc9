package seeding

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
)

func TestARotationAndAServiceAccountThatIsMadeAnewAreNoRepairs(t *testing.T) {
	g := NewWithT(t)
	pull := &rule.Rule{ID: "secretsync/pull"}
	in := &seed.Input{Input: plan.Input{Rules: &rule.Snapshot{Rules: []*rule.Rule{pull}}}}
	update := seed.Action{
		Content: &rule.Content{}, Copy: &seed.Object{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{v1alpha1.AnnotationRule: pull.ID}}},
	}
	before := goalOf(in, update)
	g.Expect(goalOf(in, update)).To(Equal(before))
	pull.Revision++
	g.Expect(goalOf(in, update).ID).NotTo(Equal(before.ID))

	attach := func(uid types.UID) string {
		return goalOf(in, seed.Action{Account: &seed.Account{UID: uid, Added: []string{"pull"}}}).ID
	}
	g.Expect(attach("first")).NotTo(Equal(attach("second")))
}
