package sleep

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

// While a Service still has Pods, no request to it may fail. So its slice is first made without endpoints, and
// the waker has listenLag to open the ports. Then the proxies have proxyLag to learn of the waker, before any Pod goes.
const (
	listenLag = time.Second
	proxyLag  = 3 * time.Second
)

// WakerSlices are those that one Berth has written.
func (w *Workloads) WakerSlices(installation string) (own []*Slice) {
	for _, s := range w.Slices {
		if s.LeadsToWaker && s.Installation == installation {
			own = append(own, s)
		}
	}
	slices.SortFunc(own, func(a, b *Slice) int { return cmp.Compare(a.Name, b.Name) })
	return own
}

func (p *planner) hasReadyPod(service string) bool {
	return slices.ContainsFunc(p.Slices, func(s *Slice) bool { return s.ListsPods && s.Service == service && len(s.Ready) > 0 })
}

// planSlices leads the exposed Services of a sleeping namespace to the waker, and hands each back once it has a ready Pod.
func (p *planner) planSlices() {
	if p.Waker == nil || !p.Waker.IsRead || p.QuotaUnknown {
		return
	}
	plans := func(verb plan.Verb) bool {
		return slices.ContainsFunc(p.plan.Actions, func(a Action) bool { return a.Verb == verb })
	}
	switch hasQuota := p.Quota.isBerths(p.Cluster.Installation); {
	case plans(DeleteQuota) || !hasQuota && p.Stored.IsDrainingOrAsleep():
		// The wake goes first. A Pod that was deleted a moment ago may also still be listed as ready.
	case plans(CreateQuota):
		p.createSlices()
	case hasQuota:
		p.leadToWaker()
	default:
		p.handBack()
	}
}

// createSlices comes ahead of the quota, so a namespace whose slices are refused stays fully awake.
func (p *planner) createSlices() {
	stored := p.WakerSlices(p.Cluster.Installation)
	for _, wanted := range p.Exposed.Slices {
		if !slices.ContainsFunc(stored, func(s *Slice) bool { return s.Name == wanted.Name }) {
			p.writeSlice(wanted, nil)
		}
	}
}

func (p *planner) leadToWaker() {
	if p.Exposed == nil {
		p.plan.Needs.Exposed = true
		return
	}
	for _, problem := range p.Exposed.Problems {
		for _, app := range p.claimants {
			p.Advise(app.Reference(), v1alpha1.ReasonInvalidValue, problem)
		}
	}
	stored := p.WakerSlices(p.Cluster.Installation)
	for _, wanted := range p.Exposed.Slices {
		// Its Pods are exempt from sleep, or will not go.
		if p.hasReadyPod(wanted.Service) && (p.Stored.IsAsleep() || p.isDrainStuck()) {
			continue
		}
		var current *Slice
		if i := slices.IndexFunc(stored, func(s *Slice) bool { return s.Name == wanted.Name }); i >= 0 {
			current = stored[i]
			stored = slices.Delete(stored, i, i+1)
		}
		p.writeSlice(wanted, current)
	}
	for _, s := range stored {
		p.addSliceAction(DeleteSlice, s, "its Service has Pods, or is no longer exposed")
	}
}

func (p *planner) isDrainStuck() bool {
	return p.state.Phase == record.Draining && p.DeadlinePassed(p.state.Since.Add(drainPatience))
}

func (p *planner) handBack() {
	hasJustWoken := p.Namespace.MaySleep() && p.Stored.Sleep.Phase == record.Waking && !p.DeadlinePassed(p.Stored.Sleep.Since.Add(recheckAfter))
	for _, s := range p.WakerSlices(p.Cluster.Installation) {
		switch {
		case hasJustWoken:
			p.writeSlice(s, s)
		case p.hasReadyPod(s.Service):
			p.addSliceAction(DeleteSlice, s, "its Service has a ready Pod")
		case !p.Namespace.MaySleep():
			p.addSliceAction(DeleteSlice, s, "the namespace no longer sleeps")
		case p.Exposed == nil:
			p.plan.Needs.Exposed = true
		case !slices.ContainsFunc(p.Exposed.Slices, func(wanted *Slice) bool { return wanted.Name == s.Name }):
			p.addSliceAction(DeleteSlice, s, "its Service is no longer exposed")
		default:
			p.writeSlice(s, s)
		}
	}
}

// writeSlice plans the write that gives a slice the wanted ports and the waker's Pods. current may be nil.
func (p *planner) writeSlice(wanted, current *Slice) {
	next := *wanted
	next.Installation, next.Ready, next.Ports = p.Cluster.Installation, p.Waker.Ready[wanted.Family], nil
	if current == nil {
		next.Ports = slices.Clone(wanted.Ports)
		if p.hasReadyPod(next.Service) {
			next.Ready = nil
		}
		p.addSliceAction(CreateSlice, &next, "a request to its Service is to wake the namespace")
		return
	}
	next.UID, next.ResourceVersion = current.UID, current.ResourceVersion
	for _, port := range wanted.Ports {
		port.Number = 0
		if i := slices.IndexFunc(current.Ports, func(other Port) bool { return other.Name == port.Name }); i >= 0 && !current.SharesPort {
			port = current.Ports[i]
		}
		next.Ports = append(next.Ports, port)
	}
	isCurrent := slices.Equal(next.Ports, current.Ports) && slices.Equal(next.Ready, current.Ready)
	if isCurrent || len(current.Ready) == 0 && p.hasReadyPod(next.Service) && !p.DeadlinePassed(current.SeenAt.Add(listenLag)) {
		return
	}
	p.addSliceAction(UpdateSlice, &next, "the waker's Pods or the Service's ports differ")
}

// requestsReachWaker reports whether the Pods may go.
func (p *planner) requestsReachWaker() bool {
	if p.Waker == nil {
		return true
	}
	return p.Waker.IsRead && !slices.ContainsFunc(p.WakerSlices(p.Cluster.Installation), func(s *Slice) bool {
		return p.hasReadyPod(s.Service) && (!slices.Equal(s.Ready, p.Waker.Ready[s.Family]) || !p.DeadlinePassed(s.SeenAt.Add(proxyLag)))
	})
}

func (p *planner) addSliceAction(verb plan.Verb, s *Slice, reason string) {
	object := corev1.ObjectReference{APIVersion: discoveryv1.SchemeGroupVersion.String(), Kind: "EndpointSlice", Namespace: p.Name, Name: s.Name, UID: s.UID}
	p.plan.SliceActions = append(p.plan.SliceActions, Action{Write: plan.Write{Verb: verb, Object: object, Reason: reason}, Slice: s})
}
