package namespace

import (
	"context"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/plan"
)

// podsPerSecond bounds the Pods that Berth deletes on one cluster, since each deletion makes work for its controllers and kubelets.
const podsPerSecond = 20

func newPodPace() *rate.Limiter { return rate.NewLimiter(podsPerSecond, podsPerSecond) }

// waitsForPace puts the deletion of a Pod off if too many have just been made.
func (r *Reconciler) waitsForPace(in *plan.Input, action plan.Action) bool {
	if action.Pod == nil || r.podPace.Allow() {
		return false
	}
	r.queue.addAt(in.Key(), priorityBulk, time.Now().Add(wait.Jitter(time.Second, 2)))
	return true
}

// replacePod deletes a Pod only as it was seen: it may have started since.
func (w writer) replacePod(ctx context.Context, namespace string, pod *plan.Pod) error {
	newest := w.NewestPodLike(pod)
	err := w.Client.Delete(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: pod.Name}},
		client.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion})
	if err == nil {
		w.NoteReplacement(pod, newest)
	}
	if err == nil || isConflict(err) {
		w.ForgetEarlyPod(pod)
	}
	return err
}
