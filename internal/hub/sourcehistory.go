package hub

import (
	"errors"
	"fmt"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/rule"
)

// SourceHistoryName is the ConfigMap, in Berth's own namespace, that holds the rule.History.
const SourceHistoryName = "berth-sources"

const sourceHistoryKey = "sources.json"

// sourceHistory follows that ConfigMap. It is loaded once; from then on the
// rules in memory are newer, and the ConfigMap follows them.
type sourceHistory struct {
	*cache.Cache[*corev1.ConfigMap, corev1.ConfigMap]
	namespace string
	// loaded and err belong to the goroutine that builds the rules. err is why loaded is still false.
	loaded bool
	err    error
	// wanted is what the ConfigMap should hold. It is nil until the stored one has been loaded.
	wanted  atomic.Pointer[rule.History]
	changed cache.Signal
}

func newSourceHistory(c cache.Client, namespace string, rebuild func()) *sourceHistory {
	h := &sourceHistory{namespace: namespace, changed: cache.NewSignal()}
	h.Cache = cache.New(c,
		cache.Source{Description: h.String(), Namespace: h.namespace, Name: SourceHistoryName, NewList: kube.NewConfigMapList},
		cache.Handlers[*corev1.ConfigMap, corev1.ConfigMap]{
			Trim:         (*corev1.ConfigMap).DeepCopy,
			Changed:      func(_, _ *corev1.ConfigMap) { rebuild() },
			StateChanged: rebuild,
		})
	return h
}

func (h *sourceHistory) String() string {
	return "ConfigMap " + h.namespace + "/" + SourceHistoryName
}

// load returns the stored History the first time that it can be read, and else nothing.
func (h *sourceHistory) load() rule.History {
	if h.loaded {
		return nil
	}
	if state := h.State(); !state.Listed {
		h.err = errors.New(unreadableMessage(state.Err))
		return nil
	}
	var text string
	if stored := h.Get(h.namespace, SourceHistoryName); stored != nil {
		text = stored.Data[sourceHistoryKey]
	}
	history, err := rule.ParseHistory(text)
	if err != nil {
		h.err = fmt.Errorf("key %s of %s is damaged; repair it or delete the ConfigMap", sourceHistoryKey, h)
		return nil
	}
	h.loaded, h.err = true, nil
	return history
}

// stallIfUnknown breaks a rule that names no targets while Berth cannot tell whether it used to.
func (h *sourceHistory) stallIfUnknown(r *rule.Rule) {
	if h.loaded || r.NamedTargets || r.Problem != nil {
		return
	}
	r.Targets = nil
	r.Problem = &rule.Problem{
		Reason:  v1alpha1.ReasonSourceUnreadable,
		Message: "Berth cannot tell whether this " + r.Object.Kind + " used to name its targets: " + h.err.Error(),
	}
}

func (h *sourceHistory) update(set *rule.Snapshot) {
	if h.loaded {
		h.wanted.Store(new(rule.HistoryOf(set)))
		h.changed.Notify()
	}
}

// PendingSourceHistory is the ConfigMap as it should be written, or nil if it is
// current. It has no resource version if it has to be created.
func (r *Rules) PendingSourceHistory() *corev1.ConfigMap {
	h := r.history
	wanted := h.wanted.Load()
	stored := h.Get(h.namespace, SourceHistoryName)
	if wanted == nil || stored == nil && len(*wanted) == 0 {
		return nil
	}
	return kube.ConfigMapWith(stored, types.NamespacedName{Namespace: h.namespace, Name: SourceHistoryName}, sourceHistoryKey, wanted.Encode())
}

// SourceHistoryChanged wakes its one reader when PendingSourceHistory may have changed.
func (r *Rules) SourceHistoryChanged() <-chan struct{} { return r.history.changed }

// PutSourceHistory shows the result of a write at once.
func (r *Rules) PutSourceHistory(configMap *corev1.ConfigMap) { r.history.Put(configMap) }
