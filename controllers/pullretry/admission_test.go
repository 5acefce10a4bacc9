package pullretry

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/internal/pullretry"
)

func TestEachPodWaitsFromTheFirstOfAnUnbrokenRunOfPlansToReplaceIt(t *testing.T) {
	g := NewWithT(t)
	first, second := pullretry.Action{Pod: &pullretry.Pod{UID: "first"}}, pullretry.Action{Pod: &pullretry.Pod{UID: "second"}}
	at := func(seconds int64) time.Time { return time.Unix(seconds, 0) }

	var waits *admissionWaits
	waits = waits.next([]pullretry.Action{first}, at(10))
	waits = waits.next([]pullretry.Action{first, second}, at(11))
	g.Expect(waits.ends).To(Equal(map[types.UID]time.Time{"first": at(12), "second": at(13)}))

	waits = waits.next([]pullretry.Action{second}, at(12))
	waits = waits.next([]pullretry.Action{first, second}, at(20))
	g.Expect(waits.ends).To(Equal(map[types.UID]time.Time{"first": at(22), "second": at(13)}))

	g.Expect(waits.next(nil, at(21))).To(BeNil())
}
