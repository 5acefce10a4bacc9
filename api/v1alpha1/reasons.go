package v1alpha1

// Conditions of a SecretSync or a NamespaceTemplate, as kstatus reads them.
const (
	// ConditionReady is true when every target holds a current copy.
	ConditionReady = "Ready"
	// ConditionStalled is present while the rule itself is broken.
	ConditionStalled = "Stalled"
)

// Conditions in the status of an Application. Argo CD shows a type that ends in Warning as one, and any other as information.
const (
	// ConditionBerthAsleep says since when the Application's namespace sleeps, and what wakes it.
	ConditionBerthAsleep = "BerthAsleep"
	// ConditionBerthWarning has a line for each Warning that applies to the Application now.
	ConditionBerthWarning = "BerthWarning"
)

// Reasons of Normal Events on an Application and its Namespace.
const (
	ReasonClaimed           = "Claimed"
	ReasonClaimEnded        = "ClaimEnded"
	ReasonDeletionScheduled = "DeletionScheduled"
	ReasonDeletionCancelled = "DeletionCancelled"
	ReasonDeletingNamespace = "DeletingNamespace"
	ReasonNamespaceDeleted  = "NamespaceDeleted"
	ReasonNamespaceKept     = "NamespaceKept"
	ReasonReleased          = "Released"
	ReasonSyncTerminated    = "SyncTerminated"
)

// Reasons of Normal Events on a rule.
const (
	ReasonCopiesRemoved = "CopiesRemoved"
)

// Reasons of Warning Events on an Application and its Namespace.
const (
	ReasonClaimRefused      = "ClaimRefused"
	ReasonClaimWaiting      = "ClaimWaiting"
	ReasonClaimSuspended    = "ClaimSuspended"
	ReasonNotSeeded         = "NotSeeded"
	ReasonInvalidValue      = "InvalidValue"
	ReasonRecordIgnored     = "RecordIgnored"
	ReasonFinalizerStripped = "FinalizerStripped"
	ReasonNamespaceStuck    = "NamespaceStuck"
	ReasonTeardownWaiting   = "TeardownWaiting"
	ReasonTeardownTimedOut  = "TeardownTimedOut"
	ReasonWriteFailed       = "WriteFailed"
	// ReasonNamespaceWillBeKept foretells that an object or a mark will keep the namespace.
	ReasonNamespaceWillBeKept = "NamespaceWillBeKept"
)

// ReasonMassDeletion is the Warning on an ApplicationSet that has no Application left, while several of its namespaces wait for --brake-period.
const ReasonMassDeletion = "MassDeletion"

// Reasons of a rule's conditions and Events.
const (
	ReasonSynced           = "Synced"
	ReasonCopiesFailed     = "CopiesFailed"
	ReasonInvalidRule      = "InvalidRule"
	ReasonShareIgnored     = "ShareIgnored"
	ReasonSourceMissing    = "SourceMissing"
	ReasonSourceUnreadable = "SourceUnreadable"
	ReasonSourceRefused    = "SourceRefused"
	ReasonKeyMissing       = "KeyMissing"
	ReasonKeyConflict      = "KeyConflict"
	ReasonInvalidContent   = "InvalidContent"
	ReasonTooLarge         = "TooLarge"
	ReasonArgoCDUnreadable = "ArgoCDUnreadable"
	// ReasonUnknownKind says that a cluster does not serve a kind in a template, or not in namespaces.
	ReasonUnknownKind = "UnknownKind"
	// ReasonInvalidObject is also why one namespace lacks an object, if only the API server finds the fault.
	ReasonInvalidObject = "InvalidObject"
	// ReasonClusterUnreadable says that something which the rule depends on has not been readable for a while.
	ReasonClusterUnreadable = "ClusterUnreadable"
)

// Reasons why one namespace lacks its copy, beside ReasonWriteFailed.
const (
	ReasonConflict      = "Conflict"
	ReasonQuotaExceeded = "QuotaExceeded"
	ReasonForbidden     = "Forbidden"
	// ReasonContested is also a Warning on a Namespace and its Applications.
	ReasonContested = "Contested"
	ReasonAltered   = "Altered"
	// ReasonAwaitingRestore says that a generated Secret is not made yet, since a backup may bring the old one.
	ReasonAwaitingRestore = "AwaitingRestore"
)

// ReasonObjectKept is the Warning on a Namespace for an object that its template no longer wants, and that may hold data.
const ReasonObjectKept = "ObjectKept"

// Reasons of Warning Events on one of Argo CD's cluster Secrets.
const (
	// ReasonClusterUnavailable is also on the cluster's Applications, and in the condition of a rule that targets it.
	ReasonClusterUnavailable = "ClusterUnavailable"
	ReasonClusterReplaced    = "ClusterReplaced"
)

// Reasons of Events on a Pod that came before its pull secret, and on the Applications of its namespace.
const (
	ReasonPodReplaced = "PodReplaced"
	// ReasonPodLacksPullSecret is the Warning for one that Berth does not replace.
	ReasonPodLacksPullSecret = "PodLacksPullSecret"
)

// Reasons of Events about sleep, on a Namespace and its Applications.
const (
	ReasonSleeping = "Sleeping"
	ReasonWoken    = "Woken"
	// ReasonCannotSleep is the Warning for a namespace that is asked to sleep, and cannot.
	ReasonCannotSleep = "CannotSleep"
)

// Reasons of Warning Events on a Namespace that has berth.dev/expires.
const (
	ReasonExpiresSoon = "ExpiresSoon"
	// ReasonExpiryBlocked says what keeps a namespace that has expired.
	ReasonExpiryBlocked = "ExpiryBlocked"
)
