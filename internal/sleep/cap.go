package sleep

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
)

// capGrace is how long after an activity a namespace is safe from the cap. It lets a reviewer look at what they have woken.
const capGrace = 5 * time.Minute

// Sibling is a namespace that competes for a place under a cap.
type Sibling struct {
	Key      plan.Key
	ActiveAt time.Time
	// IsPinned says that it takes a place however long it has been idle.
	IsAwake, IsPinned bool
	// IsUnseen says that Berth has not read its cluster since it started, so only the Key is known.
	IsUnseen bool
}

// ReadSibling goes by what is stored, so every cluster and every restart ranks the namespaces alike.
func ReadSibling(key plan.Key, ns *plan.Namespace, now time.Time) Sibling {
	sibling := Sibling{Key: key, IsAwake: !ns.Record.IsDrainingOrAsleep(), IsPinned: !ns.MaySleep() || now.Before(ns.AwakeUntil)}
	if ns.MaySleep() {
		sibling.ActiveAt, sibling.IsPinned = ns.Record.Sleep.ActiveAt, sibling.IsPinned || ns.Record.Sleep.Pinned
	}
	return sibling
}

// MaxAwake is the cap that holds for an Application's namespace, or zero.
func MaxAwake(app *plan.Application) int {
	if app.AppSet == nil {
		return 0
	}
	return readSchedule(app).maxAwake
}

// MayHaveCap reports whether a set, or what it generates, mentions berth.dev/max-awake.
func MayHaveCap(set *argocd.ApplicationSet) bool {
	template := &metav1.ObjectMeta{Labels: set.Spec.Template.Metadata.Labels, Annotations: set.Spec.Template.Metadata.Annotations}
	mentions := slices.Concat(plan.ValuesOf(&set.ObjectMeta, v1alpha1.AnnotationMaxAwake), plan.ValuesOf(template, v1alpha1.AnnotationMaxAwake))
	return len(mentions) > 0 || strings.Contains(set.Spec.TemplatePatch, v1alpha1.AnnotationMaxAwake)
}

// Cap is how a set stands against its berth.dev/max-awake.
type Cap struct {
	// ApplicationSet is NAMESPACE/NAME.
	ApplicationSet string `json:"applicationSet"`
	MaxAwake       int    `json:"maxAwake"`
	Awake          int    `json:"awake"`
	Namespaces     int    `json:"namespaces"`
}

func parseMaxAwake(text string) (int, error) {
	word := parse.Word(text)
	if slices.Contains([]string{"none", "off", "unlimited"}, word) {
		return 0, nil
	}
	count, err := strconv.Atoi(word)
	if err != nil || count < 1 {
		return 0, fmt.Errorf("%s is not a number of previews; use a whole number from 1 up, or none", parse.Quote(text))
	}
	return count, nil
}

// applyCap has a namespace sleep although its schedule would have it awake.
//
// One that is awake sleeps if enough awake ones rank ahead of it. One that is asleep stays so until there is activity,
// also when a place comes free: nobody is waiting for it. Hours that have started since wake it if it ranks high enough among all.
func (p *planner) applyCap(status *Status) {
	limit := p.maxAwake()
	if limit == 0 || status.ShouldSleep || p.Now.Before(p.Namespace.AwakeUntil) {
		return
	}
	isAsleep := p.Stored.IsDrainingOrAsleep() && !p.state.ActiveAt.After(p.state.Since)
	ahead := 0
	for _, other := range p.siblings {
		order := cmp.Or(other.ActiveAt.Compare(p.state.ActiveAt), cmp.Compare(other.Key.String(), p.Key().String()))
		if (other.IsAwake || isAsleep) && (other.IsPinned || other.IsUnseen || order > 0) {
			ahead++
		}
		if isAsleep && other.IsUnseen {
			p.RevisitAt(p.Now.Add(time.Minute))
		}
	}
	if ahead < limit && (!isAsleep || p.hoursStartedSince(p.state.Since)) {
		return
	}
	if safeUntil := p.state.ActiveAt.Add(capGrace); p.Now.Before(safeUntil) {
		p.RevisitAt(safeUntil)
		if status.Next.IsZero() || safeUntil.Before(status.Next) {
			status.Next = safeUntil
		}
		return
	}
	*status = Status{ShouldSleep: true, Reason: fmt.Sprintf("its set's %s is %d, and others were active more recently", v1alpha1.AnnotationMaxAwake, limit)}
}

// maxAwake is zero unless every claim is from one set, and under its cap.
func (p *planner) maxAwake() (limit int) {
	for _, app := range p.claimants {
		own := p.schedules[app].maxAwake
		if own == 0 || app.AppSet == nil || app.AppSet.UID != p.claimants[0].AppSet.UID {
			return 0
		}
		limit = max(limit, own)
	}
	return limit
}
