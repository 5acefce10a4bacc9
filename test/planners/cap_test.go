package planners_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/sleep"
)

const maxAwake = v1alpha1.AnnotationMaxAwake

// cappedSet is some previews of one set. Each has a world of its own, and sees the others as they are stored.
type cappedSet []*world

func (s cappedSet) wait(d time.Duration) {
	for _, w := range s {
		w.now = w.now.Add(d)
	}
	for range 2 {
		for _, w := range s {
			w.siblings = nil
			for _, other := range s {
				if other != w {
					w.siblings = append(w.siblings, sleep.ReadSibling(other.input().Key(), other.seen, w.now))
				}
			}
			w.restart()
			w.settle()
		}
	}
}

func newCappedSet(t reporter, size int, annotations ...string) (set cappedSet) {
	for i := range size {
		w, _ := sleepy(t, annotations...)
		w.cluster.Name = fmt.Sprint("cluster-", i)
		set = append(set, w)
	}
	return set
}

func (s cappedSet) awake() (indexes []int) {
	for i, w := range s {
		if w.quota == nil {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func TestTheMostRecentlyActiveStayAwakeAndOnlyActivityWakesOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const size = 4
		limit := rapid.IntRange(1, 3).Draw(t, "cap")
		set := newCappedSet(t, size, maxAwake, fmt.Sprint(" ", limit))
		activeAt := slices.Repeat([]time.Time{start}, size)
		for push := range 5 {
			before, woken := set.awake(), rapid.IntRange(-1, size-1).Draw(t, "pushed")
			if woken >= 0 {
				set[woken].finishSync(set[woken].apps[0], automated, argocd.Fingerprint(fmt.Sprint(push)))
				activeAt[woken] = set[woken].now
				set.wait(0)
			}
			set.wait(rapid.SampledFrom([]time.Duration{time.Minute, 6 * time.Minute}).Draw(t, "pause"))

			awake, recent := set.awake(), 0
			for i, w := range set {
				isAwake, isRecent := slices.Contains(awake, i), w.now.Sub(activeAt[i]) <= 5*time.Minute
				if isRecent {
					recent++
				}
				switch {
				case isRecent && !isAwake, isAwake && i != woken && !slices.Contains(before, i):
					t.Fatalf("%v were awake, %d got a push, and now %v are", before, woken, awake)
				case !isAwake && slices.ContainsFunc(awake, func(j int) bool { return activeAt[j].Before(activeAt[i]) }):
					t.Fatalf("%d sleeps, although one of %v was active less recently", i, awake)
				}
			}
			if len(awake) != max(limit, recent) {
				t.Fatalf("%v are awake under a cap of %d, with %d just active", awake, limit, recent)
			}
		}
	})
}

func TestThoseThatCannotSleepTakeThePlacesAndAFreePlaceWakesNobody(t *testing.T) {
	g, set := NewWithT(t), newCappedSet(t, 4, maxAwake, "2")
	set[0].apps[0].Annotations[sleepAfter] = "never"
	set[1].ns.Annotations[awakeUntil] = start.Add(time.Hour).Format(time.RFC3339)
	set.wait(0)
	set.wait(6 * time.Minute)
	g.Expect(set.awake()).To(Equal([]int{0, 1}))
	set[2].wantEvent("web", v1alpha1.ReasonSleeping, "berth.dev/max-awake is 2")

	set = set[2:]
	set.wait(time.Hour)
	g.Expect(set.awake()).To(BeEmpty())
}

func TestTheStartOfTheHoursWakesOnlyAsManyAsTheCapAllows(t *testing.T) {
	g, set := NewWithT(t), newCappedSet(t, 4, maxAwake, "2", awakeHours, "mon")
	set.wait(2 * time.Hour)
	g.Expect(set.awake()).To(BeEmpty())
	for _, w := range set[:2] {
		w.onWrite = func(action anyAction) { t.Errorf("a namespace beyond the cap gets the write %s", action.Verb) }
	}
	set.wait(24 * time.Hour)
	g.Expect(set.awake()).To(Equal([]int{2, 3}))
}

func TestAClusterThatIsYetToBeReadNeitherWakesNorStopsAnother(t *testing.T) {
	w, _ := sleepy(t, maxAwake, "1", awakeHours, "mon")
	w.wait(2 * time.Hour)
	unseen := []sleep.Sibling{{IsUnseen: true}}
	w.siblings = unseen
	w.wait(24 * time.Hour)
	w.wantAsleep(true)

	w.siblings = nil
	w.wait(time.Minute)
	w.siblings = unseen
	w.wait(10 * time.Minute)
	w.wantAsleep(false)
}

func TestOneThatIsExemptFromTheCapTakesAPlaceWithinItsHours(t *testing.T) {
	set := newCappedSet(t, 3, maxAwake, "2", awakeHours, "mon")
	set[0].apps[0].Annotations[sleepAfter] = "never"
	set.wait(2 * time.Hour)
	set.wait(24 * time.Hour)
	NewWithT(t).Expect(set.awake()).To(Equal([]int{0, 2}))
}

func TestACapThatCannotBeReadPutsNothingToSleep(t *testing.T) {
	for _, value := range []string{"0", "-1", "five", "", "2.5"} {
		set := newCappedSet(t, 2, maxAwake, value)
		set.wait(time.Hour)
		NewWithT(t).Expect(set.awake()).To(HaveLen(2))
		set[0].wantEvent("web", v1alpha1.ReasonInvalidValue, "is not a number of previews")
	}
}
