package plan

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Step is what the Plans of all jobs have beside their writes.
type Step struct {
	// Warnings describe current problems. Each applies until a later Plan of its job no longer lists it.
	Warnings []Event
	Requeue  Requeue
	// AwaitsReviews says that the Plan is empty, since the Input lacks an answer in its Reviews.
	AwaitsReviews bool
}

// Requeue says when time alone can next change a Plan. At is zero if it cannot.
type Requeue struct {
	At       time.Time
	Priority Priority
}

// Priority orders the namespaces in a controller's queue.
type Priority int

// The priorities, from the lowest to the highest.
const (
	// Failing is for a namespace whose writes keep failing.
	Failing Priority = -200
	// Bulk is for what affects many namespaces at once, such as a rotation.
	Bulk Priority = -100
	// Normal is for a teardown, a deadline, or drift in one namespace.
	Normal Priority = 0
	// Urgent is for what a person waits for, such as a new preview.
	Urgent Priority = 100
)

// RequeueAt asks for a requeue, unless the time is zero or an earlier one has been asked for.
func (s *Step) RequeueAt(at time.Time, priority Priority) {
	isEarlier := s.Requeue.At.IsZero() || at.Before(s.Requeue.At)
	isHigher := at.Equal(s.Requeue.At) && priority > s.Requeue.Priority
	if !at.IsZero() && (isEarlier || isHigher) {
		s.Requeue = Requeue{At: at, Priority: priority}
	}
}

// Warn adds a Warning.
func (s *Step) Warn(regarding corev1.ObjectReference, reason, note string) {
	s.Warnings = append(s.Warnings, Event{Regarding: regarding, Warning: true, Reason: reason, Note: note})
}

// Advise adds a Warning about something that is no fault.
func (s *Step) Advise(regarding corev1.ObjectReference, reason, note string) {
	s.Warnings = append(s.Warnings, Event{Regarding: regarding, Warning: true, Advisory: true, Reason: reason, Note: note})
}

// Verb is a kind of write. Each job names its own.
type Verb string

// WriteRecord is the one write that two jobs make: sleep keeps its state in a field of the record.
const WriteRecord Verb = "write record"

// Write is what the Actions of all jobs have in common.
type Write struct {
	Verb   Verb
	Object corev1.ObjectReference
	Reason string
	// Events are emitted once the write has succeeded.
	Events []Event
}
