package argocd

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"time"
)

// applicationSetController is the user name in the syncs of a set's progressive rollout.
const applicationSetController = "applicationset-controller"

// The phases of a sync that has not ended. Setting the second asks Argo CD to end it.
const (
	SyncRunning     = "Running"
	SyncTerminating = "Terminating"
)

// Fingerprint stands for a value of which Berth only needs to know whether it has changed. It is empty for an empty one.
type Fingerprint string

// UnmarshalJSON keeps a short hash. The API server always writes the same value as the same text.
func (f *Fingerprint) UnmarshalJSON(text []byte) error {
	switch string(text) {
	case "null", `""`, "[]", "{}":
		*f = ""
	default:
		*f = FingerprintOf(text)
	}
	return nil
}

// FingerprintOf returns a short hash.
func FingerprintOf(text []byte) Fingerprint {
	sum := sha256.Sum256(text)
	return Fingerprint(base64.RawURLEncoding.EncodeToString(sum[:6]))
}

func (r Revisions) fingerprint() Fingerprint { return cmp.Or(r.Revisions, r.Revision) }

// IsByPerson also goes by the user name: a status that is patched over an automated sync's can still say automated.
func (o *Operation) IsByPerson() bool {
	return o != nil && (!o.InitiatedBy.Automated || o.InitiatedBy.Username != "" && o.InitiatedBy.Username != applicationSetController)
}

// automatedRevision is empty for a person's sync, which may name a branch in place of a commit.
func (o *Operation) automatedRevision() Fingerprint {
	if o == nil || o.IsByPerson() {
		return ""
	}
	return o.Sync.fingerprint()
}

// SyncedRevision is that of the sync which is about to start, or else of the latest one. It is empty if that is not known.
func (a *Application) SyncedRevision() Fingerprint {
	state := a.Status.OperationState
	return cmp.Or(a.Operation.automatedRevision(), state.SyncResult.fingerprint(), state.Operation.automatedRevision())
}

// PersonSyncedAt is when the latest sync started, if a person started it, and else zero.
func (a *Application) PersonSyncedAt() time.Time {
	if state := a.Status.OperationState; state.Operation.IsByPerson() && state.StartedAt != nil {
		return state.StartedAt.UTC()
	}
	return time.Time{}
}

// SyncRunningSince is zero unless Argo CD is working on a sync.
func (a *Application) SyncRunningSince() time.Time {
	if state := a.Status.OperationState; state.isRunning() && state.StartedAt != nil {
		return state.StartedAt.Time
	}
	return time.Time{}
}

// SyncEndedAt is when the latest sync ended. It is zero if there has been none, or if it is still running.
func (a *Application) SyncEndedAt() time.Time {
	if state := a.Status.OperationState; !state.isRunning() && state.FinishedAt != nil {
		return state.FinishedAt.UTC()
	}
	return time.Time{}
}

// SyncInProgress reports whether a sync is requested or under way.
func (a *Application) SyncInProgress() bool {
	return a.Operation != nil || a.Status.OperationState.isRunning()
}

func (s OperationState) isRunning() bool { return s.Phase == SyncRunning || s.Phase == SyncTerminating }
