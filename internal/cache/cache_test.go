package cache_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/test/memoryapi"
)

var (
	errOutage    = apierrors.NewInternalError(errors.New("etcd is down"))
	errForbidden = apierrors.NewForbidden(schema.GroupResource{Resource: "configmaps"}, "", errors.New("no right"))
	configMaps   = cache.Source{Description: "ConfigMaps", NewList: kube.NewConfigMapList}
)

func configMap(name, value string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"value": value}}
}

// fixture is a cache that keeps each ConfigMap's value, and indexes it by that.
type fixture struct {
	*WithT
	*cache.Cache[*corev1.ConfigMap, string]
	server *memoryapi.Server

	mu sync.Mutex
	// changes has each call of Changed as BEFORE>AFTER, and seen each value that Seen got.
	changes, seen []string
}

func (f *fixture) handlers() cache.Handlers[*corev1.ConfigMap, string] {
	text := func(value *string) string {
		if value == nil {
			return ""
		}
		return *value
	}
	note := func(list *[]string, entry string) {
		f.mu.Lock()
		defer f.mu.Unlock()
		*list = append(*list, entry)
	}
	return cache.Handlers[*corev1.ConfigMap, string]{
		Trim:         func(object *corev1.ConfigMap) *string { return new(object.Data["value"]) },
		Index:        func(value *string) []string { return []string{*value} },
		Seen:         func(value *string, _ bool) { note(&f.seen, *value) },
		Changed:      func(before, after *string) { note(&f.changes, text(before)+">"+text(after)) },
		StateChanged: func() {},
	}
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{WithT: NewWithT(t), server: &memoryapi.Server{}}
	f.Cache = cache.New(f.server, configMaps, f.handlers())
	return f
}

func (f *fixture) start(t *testing.T, resync time.Duration) {
	t.Helper()
	go f.Run(t.Context(), resync)
	synctest.Wait()
}

// values are all that the cache shows once it has caught up, sorted.
func (f *fixture) values() []string {
	synctest.Wait()
	var values []string
	for _, value := range f.All() {
		values = append(values, *value)
	}
	slices.Sort(values)
	return values
}

func TestACacheFollowsAdditionsChangesAndDeletions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.server.Store(configMap("a", "listed"))
		f.Expect(f.State().Answered()).To(BeFalse())
		f.start(t, 0)
		f.Expect(f.State()).To(Equal(cache.State{Listed: true}))

		f.server.Store(configMap("b", "added"))
		f.server.Store(configMap("b", "changed"))
		f.server.Remove(configMap("a", ""))
		f.Expect(f.values()).To(Equal([]string{"changed"}))
		f.Expect(f.changes).To(Equal([]string{">listed", ">added", "added>changed", "listed>"}))
		f.Expect(f.ByIndex("changed")).To(HaveLen(1))
		f.Expect(f.ByIndex("added")).To(BeEmpty())
	})
}

func TestAnOwnWriteShowsAtOnceAndAnOlderEventDoesNotUndoIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.start(t, 0)
		written := configMap("a", "written")
		written.ResourceVersion = "100"
		f.Put(written)
		f.Expect(f.Get("", "a")).To(HaveValue(Equal("written")))

		f.server.Store(configMap("a", "older"))
		f.Expect(f.values()).To(Equal([]string{"written"}))
		f.Expect(f.seen).To(ContainElement("older"), "Seen gets even an outdated state")
	})
}

func TestALateReplyDoesNotBringBackADeletedObject(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.start(t, 0)
		reply := configMap("a", "written")
		f.server.Store(reply)
		f.server.Remove(reply)
		synctest.Wait()
		f.Put(reply)
		f.Expect(f.values()).To(BeEmpty())
	})
}

func TestForgetDropsOnlyTheVersionThatWasFoundDeleted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		old, recreated := configMap("a", "old"), configMap("a", "recreated")
		f.server.Store(old)
		f.server.Store(recreated)
		f.start(t, 0)
		f.Forget("", "a", old.ResourceVersion)
		f.Expect(f.values()).To(HaveLen(1))
		f.Forget("", "a", recreated.ResourceVersion)
		f.Expect(f.values()).To(BeEmpty())
	})
}

func TestRefreshShowsWhatALaggingWatchHasMissed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.Expect(f.Refresh(t.Context())).To(MatchError(ContainSubstring("not been read yet")))
		f.server.Store(configMap("a", "deleted"))
		f.start(t, 0)
		f.server.PauseWatches()
		f.server.Remove(configMap("a", ""))
		f.server.Store(configMap("b", "added"))
		f.Expect(f.values()).To(Equal([]string{"deleted"}))
		f.Expect(f.Refresh(t.Context())).To(Succeed())
		f.Expect(f.values()).To(Equal([]string{"added"}))
	})
}

func TestASlowListDoesNotUndoWhatHappenedWhileItRan(t *testing.T) {
	for name, arrive := range map[string]func(*fixture, *corev1.ConfigMap){
		"a watch event": func(f *fixture, object *corev1.ConfigMap) {
			f.server.Store(object)
			synctest.Wait()
		},
		"an own write": func(f *fixture, object *corev1.ConfigMap) {
			f.server.PauseWatches()
			f.server.Store(object)
			f.Put(object)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t)
				f.start(t, 0)
				f.server.DuringNextList(func() { arrive(f, configMap("a", "new")) })
				f.Expect(f.Refresh(t.Context())).To(Succeed())
				f.Expect(f.values()).To(Equal([]string{"new"}))
			})
		})
	}
}

func TestAnExpiredWatchAndAResyncBothListAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.start(t, time.Hour)
		f.server.PauseWatches()
		f.server.Store(configMap("a", "missed"))
		time.Sleep(59 * time.Minute)
		f.Expect(f.values()).To(BeEmpty())
		time.Sleep(8 * time.Minute)
		f.Expect(f.values()).To(HaveLen(1))

		f.server.Store(configMap("b", "missed"))
		f.server.ExpireWatches()
		time.Sleep(time.Second)
		f.Expect(f.values()).To(HaveLen(2))
		f.Expect(f.server.Lists()).To(Equal(3))
	})
}

func TestAWithdrawnRightIsAnErrorAndNotAnEmptyList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.server.Store(configMap("a", "kept"))
		f.start(t, 0)
		f.server.FailLists(errForbidden)
		f.server.ExpireWatches()
		time.Sleep(time.Second)
		f.Expect(f.State().Listed).To(BeTrue())
		f.Expect(f.State().Err).To(MatchError(errForbidden))
		f.Expect(f.values()).To(Equal([]string{"kept"}))

		f.server.FailLists(nil)
		time.Sleep(time.Minute)
		f.Expect(f.State()).To(Equal(cache.State{Listed: true}))
	})
}

func TestAFirstListMayFailForAMomentAndThenBacksOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.server.FailLists(errOutage)
		f.start(t, 0)
		time.Sleep(time.Second)
		f.Expect(f.State().Answered()).To(BeFalse())
		time.Sleep(time.Second)
		f.Expect(f.State().Err).To(MatchError(errOutage))

		time.Sleep(time.Minute)
		before := f.server.Lists()
		time.Sleep(2 * time.Minute)
		f.Expect(f.server.Lists() - before).To(BeNumerically("~", 11, 1))
	})
}

// opaqueVersions is a server whose resource versions are not numbers.
type opaqueVersions struct{ *memoryapi.Server }

func (opaqueVersions) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	list.SetResourceVersion("abc")
	return nil
}

func TestAServerWhoseVersionsCannotBeOrderedIsUnreadable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.Cache = cache.New(opaqueVersions{f.server}, configMaps, f.handlers())
		f.start(t, 0)
		time.Sleep(time.Minute)
		f.Expect(f.State().Listed).To(BeFalse())
		f.Expect(f.State().Err).To(MatchError(ContainSubstring("cannot be ordered")))
	})
}

func TestVersionsAreOrderedAsNumbers(t *testing.T) {
	versions := []string{"100", "", "9", "18446744073709551616", "10"}
	slices.SortFunc(versions, cache.CompareVersions)
	NewWithT(t).Expect(versions).To(Equal([]string{"", "9", "10", "100", "18446744073709551616"}))
}

func TestCustomResourcesAreFollowedWhileTheirCRDExists(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		resources := cache.NewCustomResources(f.server, "things.example.com", configMaps, f.handlers())
		f.Cache = resources.Cache
		f.server.Store(configMap("a", "thing"))
		resources.Start(t.Context(), &cache.Group{})
		f.Expect(f.values()).To(BeEmpty())
		f.Expect(resources.State()).To(Equal(cache.State{Listed: true}), "no CRD is a complete, empty list")

		crd := memoryapi.CRD("things.example.com")
		f.server.Store(crd)
		f.Expect(f.values()).To(HaveLen(1))
		f.Expect(resources.LiveCRD()).To(Equal(crd.UID))

		crd.DeletionTimestamp = new(metav1.Now())
		f.server.Store(crd)
		f.Expect(f.values()).To(HaveLen(1))
		f.Expect(resources.LiveCRD()).To(BeEmpty())

		f.server.Remove(crd)
		f.Expect(f.values()).To(BeEmpty())
		f.Expect(f.server.OpenWatches()).To(Equal(1))
	})
}

func TestOnDemandRunsOnlyTheCachesThatAreNeeded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		caches := cache.NewOnDemand(&cache.Group{}, func(string) cache.Runner { return cache.New(f.server, configMaps, f.handlers()) })
		round := func(keys ...string) int {
			for _, key := range keys {
				caches.Need(t.Context(), key)
			}
			caches.StopUnneeded()
			synctest.Wait()
			return f.server.OpenWatches()
		}
		f.Expect(round("a", "b", "a")).To(Equal(2))
		f.Expect(round("b")).To(Equal(1))
		f.Expect(f.server.Lists()).To(Equal(2))
		f.Expect(round()).To(BeZero())
	})
}
