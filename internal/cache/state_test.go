package cache_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/test/memoryapi"
)

func TestAnErrorCountsOnceItHasLastedAndClearsByItself(t *testing.T) {
	for name, fail := range map[string]func(*memoryapi.Server, error){
		"lists":   (*memoryapi.Server).FailLists,
		"watches": (*memoryapi.Server).FailWatches,
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t)
				f.server.Store(configMap("a", "kept"))
				f.start(t, 0)
				time.Sleep(time.Minute)
				fail(f.server, errOutage)
				f.server.ExpireWatches()
				time.Sleep(9 * time.Second)
				f.Expect(f.State().Err).NotTo(HaveOccurred())
				time.Sleep(time.Second)
				for range 120 {
					time.Sleep(time.Second)
					f.Expect(f.State().Err).To(MatchError(errOutage))
				}
				f.Expect(f.values()).To(Equal([]string{"kept"}))

				fail(f.server, nil)
				time.Sleep(15 * time.Second)
				f.Expect(f.State()).To(Equal(cache.State{Listed: true}))
			})
		})
	}
}

func TestAListWithNoAnswerIsAnErrorButNoAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.server.DuringNextList(func() { time.Sleep(time.Minute) })
		f.start(t, 0)
		time.Sleep(11 * time.Second)
		f.Expect(f.State().Err).To(MatchError(ContainSubstring("does not answer")))
		f.Expect(f.State().Answered()).To(BeFalse(), "a command goes on waiting")
		time.Sleep(time.Minute)
		f.Expect(f.State()).To(Equal(cache.State{Listed: true}))
	})
}

func TestARefreshByMetadataReadsOnlyWhatHasChanged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		source := configMaps
		source.MetadataKind = corev1.SchemeGroupVersion.WithKind("ConfigMap")
		f.Cache = cache.New(f.server, source, f.handlers())
		for _, name := range []string{"same", "changed", "deleted"} {
			f.server.Store(configMap(name, name))
		}
		f.start(t, 0)
		f.server.PauseWatches()
		f.server.Store(configMap("changed", "again"))
		f.server.Store(configMap("added", "added"))
		f.server.Remove(configMap("deleted", ""))

		before := f.server.Lists()
		f.Expect(f.Refresh(t.Context())).To(Succeed())
		f.Expect(f.values()).To(Equal([]string{"added", "again", "same"}))
		f.Expect(f.server.Lists()-before).To(Equal(3), "the metadata, and two objects")
	})
}

func TestARefreshByMetadataTakesManyChangesFromTheWatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const busy = 60
		f := newFixture(t)
		source := configMaps
		source.MetadataKind = corev1.SchemeGroupVersion.WithKind("ConfigMap")
		f.Cache = cache.New(f.server, source, f.handlers())
		writeAll := func(value string) {
			for i := range busy {
				f.server.Store(configMap(fmt.Sprint("busy-", i), value))
			}
		}
		writeAll("old")
		f.start(t, 0)
		f.server.DuringNextList(func() {
			writeAll("new")
			synctest.Wait()
		})

		before := f.server.Lists()
		f.Expect(f.Refresh(t.Context())).To(Succeed())
		f.Expect(f.values()).To(And(HaveLen(busy), HaveEach("new")))
		f.Expect(f.server.Lists()-before).To(Equal(1), "only the metadata")
	})
}
