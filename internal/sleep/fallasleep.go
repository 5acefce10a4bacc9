package sleep

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

const (
	// maxPodsInStep keeps a large namespace from holding a worker for long.
	maxPodsInStep = 50
	// Berth warns if Kubernetes takes longer than quotaPatience to enforce a quota, or the Pods longer than drainPatience to go.
	quotaPatience = 2 * time.Minute
	drainPatience = 5 * time.Minute
)

func (p *planner) fallAsleep(reason string) {
	switch {
	case p.state.Phase == record.Asleep:
	case p.state.Phase == record.Draining && p.Quota.Enforced:
		p.drain(reason)
	case p.state.Phase == record.Draining:
		if p.DeadlinePassed(p.state.Since.Add(quotaPatience)) {
			p.warnOfSleep(p.Warn, fmt.Sprintf("Kubernetes has not filled in the status of ResourceQuota %s in namespace %s, "+
				"so Berth deletes no Pod yet; check that kube-controller-manager runs its resourcequota controller", v1alpha1.SleepQuota, p.Name))
		}
	case p.Waker != nil && p.Waker.Failure != "":
		p.warnOfSleep(p.Warn, fmt.Sprintf("Namespace %s stays awake, since no request could wake it: %s; apply the component wake-on-request again", p.Name, p.Waker.Failure))
	case p.Waker != nil && !p.Waker.IsRead:
	case p.Running == nil || p.Waker != nil && p.Exposed == nil:
		p.plan.Needs.Running, p.plan.Needs.Exposed = true, p.Waker != nil
	case p.Quota == nil:
		p.plan.IsRateLimited = true
		quota := &Quota{IsBerths: true, Installation: p.Cluster.Installation, StopsJobs: p.Running.HasCronJobs}
		p.addAction(Action{
			Write: plan.Write{Verb: CreateQuota, Object: p.quotaReference(), Reason: "the namespace is to sleep, since " + reason},
			Quota: quota,
		})
	default:
		// No Pod may go unless this step's slices have been written.
		p.plan.IsRecordLast = true
		p.state.WokenBy = ""
		p.state.Phase, p.state.Since = record.Draining, p.DeadlineAfter(0)
		p.state.Freed, p.state.Owners = p.Running.requests(), p.Running.customOwners()
	}
}

// drain deletes the Pods, and records the sleep once they have gone.
func (p *planner) drain(reason string) {
	p.plan.IsDraining = true
	if !p.requestsReachWaker() {
		return
	}
	if p.Running == nil {
		p.plan.Needs.Running = true
		return
	}
	if len(p.Running.Pods) == 0 {
		p.recordSleep(reason)
		return
	}
	due := p.Running.dueForDeletion()
	for _, pod := range due[:min(len(due), maxPodsInStep)] {
		object := corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: p.Name, Name: pod.Name, UID: pod.UID}
		p.addAction(Action{Write: plan.Write{Verb: DeletePod, Object: object, Reason: "its namespace sleeps"}, Pod: pod})
	}
	// No watch shows the Pods. The longer they have taken, the less often Berth looks.
	waited := p.Now.Sub(p.state.Since)
	p.RequeueAt(p.Now.Add(min(max(waited/4, time.Second), time.Minute)), plan.Normal)
	if waited >= drainPatience {
		first := due
		if len(first) == 0 {
			first = slices.DeleteFunc(slices.Clone(p.Running.Pods), func(pod *ServingPod) bool { return !pod.IsTerminating })
		}
		p.warnOfSleep(p.Warn, fmt.Sprintf("Namespace %s is not asleep, since Pod %s has not gone. "+
			"To leave a workload's Pods running, annotate it with %s=never", p.Name, first[0].Name, v1alpha1.AnnotationSleepAfter))
	}
}

func (p *planner) recordSleep(reason string) {
	p.state.Phase, p.state.Since = record.Asleep, p.DeadlineAfter(0)
	note := fmt.Sprintf("Namespace %s is asleep, since %s. That frees %s. ", p.Name, reason, DescribeRequests(p.state.Freed))
	if p.Running.Spared > 0 {
		note += fmt.Sprintf("It keeps %s that %s exempts. ", DescribeRequests(record.Requests{Pods: p.Running.Spared}), v1alpha1.AnnotationSleepAfter)
	}
	p.events = p.EventsFor(v1alpha1.ReasonSleeping, note+p.wakers()+" or "+p.Command("wake")+" wakes it", p.Namespace.Claims()...)
}

func (p *planner) wakers() string {
	if len(p.WakerSlices(p.Cluster.Installation)) > 0 {
		return "A request, a sync"
	}
	return "A sync"
}
