package inspect

// The states of a Copy.
const (
	CopySynced      = "Synced"
	CopyPending     = "Pending"
	CopyFailed      = "Failed"
	CopyHeld        = "Held"
	CopyLeft        = "Left"
	CopyNotTargeted = "NotTargeted"
	// These two are all that can be told from inside a namespace, without the rules.
	CopyPresent = "Present"
	CopyMissing = "Missing"
)

// The states of a claim, beside StateClaimed.
const (
	ClaimPending = "Pending"
	ClaimRefused = "Refused"
	ClaimWaiting = "Waiting"
	ClaimEnding  = "Ending"
	ClaimNone    = "None"
)

// What becomes of a namespace.
const (
	OutcomeDeleted   = "Deleted"
	OutcomeScheduled = "Scheduled"
	OutcomeKept      = "Kept"
	OutcomeUntouched = "Untouched"
)
