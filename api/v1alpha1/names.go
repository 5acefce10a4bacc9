package v1alpha1

// Prefix starts every label and annotation of Berth's own.
const Prefix = "berth.dev/"

// On an Application or an ApplicationSet.
const (
	// LabelManaged opts in.
	LabelManaged = "berth.dev/managed"
	// LabelCleanerManaged is namespace-cleaner's label, and means the same.
	LabelCleanerManaged = "namespace-cleaner.homi.run/managed"
	// AnnotationOnDelete holds an OnDelete value. A Namespace can have it too, with OnDeleteKeep.
	AnnotationOnDelete = "berth.dev/on-delete"
	// AnnotationGracePeriod delays the deletion of the namespace.
	AnnotationGracePeriod = "berth.dev/grace-period"
	// AnnotationSleepAfter is how long the namespace may be without activity before it sleeps.
	// On a workload or its Pod template, the value never leaves its Pods running.
	AnnotationSleepAfter = "berth.dev/sleep-after"
	// AnnotationAwakeHours are the hours of the week outside which the namespace sleeps.
	AnnotationAwakeHours = "berth.dev/awake-hours"
	// AnnotationMaxAwake is how many of a set's namespaces may be awake. The least recently active sleep.
	AnnotationMaxAwake = "berth.dev/max-awake"
)

// OnDelete says what becomes of the namespace when its Application is deleted.
type OnDelete string

// The values of AnnotationOnDelete.
const (
	OnDeleteDelete OnDelete = "delete"
	OnDeleteKeep   OnDelete = "keep"
	OnDeleteForce  OnDelete = "force"
)

// Finalizers on an Application.
const (
	// Finalizer makes a deletion wait for the teardown.
	Finalizer = "berth.dev/teardown"
	// GeneratedFinalizer does the same on an Application that a set owns. The
	// ApplicationSet controller strips finalizers under any other prefix.
	GeneratedFinalizer = "post-delete-finalizer.argocd.argoproj.io/berth"
	// CleanerFinalizer is namespace-cleaner's, which Berth honours and releases.
	CleanerFinalizer = "namespace-cleaner.homi.run/finalizer"
)

// On a Namespace. The three switches count as a label or as an annotation.
const (
	// SwitchProtected rules out deletion, and seeding for an Application.
	SwitchProtected = "berth.dev/protected"
	// SwitchIsolated rules out every copy.
	SwitchIsolated = "berth.dev/isolated"
	// SwitchAdopt lets Berth delete a namespace that it does not own.
	SwitchAdopt = "berth.dev/adopt"
	// AnnotationKeepUntil is a time or a date before which the namespace is not deleted.
	AnnotationKeepUntil = "berth.dev/keep-until"
	// AnnotationAwakeUntil is a time before which the namespace does not sleep.
	AnnotationAwakeUntil = "berth.dev/awake-until"
	// AnnotationExpires is a time, or a duration from its creation, after which Berth deletes a namespace that no Application uses.
	AnnotationExpires = "berth.dev/expires"
	// LabelClaimed marks a namespace with a claim, or with a scheduled deletion.
	LabelClaimed = "berth.dev/claimed"
	// AnnotationRecord holds Berth's private record of the claims.
	AnnotationRecord = "berth.dev/record"
	// AnnotationStatus is one sentence for people: what will become of the namespace, when and why. No decision depends on it.
	AnnotationStatus = "berth.dev/status"
)

// On a source Secret or ConfigMap. Each annotation stands for a field of SecretSyncSpec.
const (
	LabelShare                    = "berth.dev/share"
	AnnotationApplicationSelector = "berth.dev/application-selector"
	AnnotationProjects            = "berth.dev/projects"
	AnnotationNamespaceSelector   = "berth.dev/namespace-selector"
	AnnotationNamespaces          = "berth.dev/namespaces"
	AnnotationExcludeNamespaces   = "berth.dev/exclude-namespaces"
	AnnotationClusters            = "berth.dev/clusters"
	AnnotationTargetName          = "berth.dev/target-name"
	AnnotationServiceAccounts     = "berth.dev/image-pull-secret-service-accounts"
)

// On a source of Deckhouse's secret-copier, read with --compat=deckhouse.
const (
	LabelDeckhouseEnabled       = "secret-copier.deckhouse.io/enabled"
	AnnotationDeckhouseSelector = "secret-copier.deckhouse.io/target-namespace-selector"
)

// On a copy.
const (
	// LabelCopy is "true" on every copy.
	LabelCopy = "berth.dev/copy"
	// LabelManagedBy is ManagedByBerth on every copy.
	LabelManagedBy = "app.kubernetes.io/managed-by"
	// ManagedByBerth is also the reporter of Events and the field manager.
	ManagedByBerth = "berth"
	// AnnotationRule is secretsync/NAME, namespacetemplate/NAME, secret/NAMESPACE/NAME or configmap/NAMESPACE/NAME.
	AnnotationRule = "berth.dev/rule"
	// AnnotationLocation is the copy's own NAMESPACE/NAME, which tells a copy from a clone of it.
	// On another cluster than the hub, @INSTALLATION follows.
	AnnotationLocation = "berth.dev/location"
	// AnnotationOrigin is the UID of the CRD or namespace that held the rule.
	AnnotationOrigin = "berth.dev/origin"
	// AnnotationDeletionPolicy is Retain on a copy that outlives its SecretSync.
	AnnotationDeletionPolicy = "berth.dev/deletion-policy"
	// AnnotationLabelKeys lists the keys that came from targetLabels.
	AnnotationLabelKeys = "berth.dev/label-keys"
	// AnnotationAnnotationKeys lists the keys that came from targetAnnotations.
	AnnotationAnnotationKeys = "berth.dev/annotation-keys"
)

// On an object of a NamespaceTemplate, beside the marks of a copy.
const (
	// AnnotationApplication is the UID of the Application that it was written for. It stays once that claim has ended.
	AnnotationApplication = "berth.dev/application"
	// AnnotationGenerated is "true" on a Secret whose values Berth made, and never changes or removes.
	AnnotationGenerated = "berth.dev/generated"
	// AnnotationDerivedKeys lists the keys of a generated Secret that came from stringData, and so follow the template.
	AnnotationDerivedKeys = "berth.dev/derived-keys"
	// AnnotationCreateOnly, on an object in a template, has it made when it is missing, and never changed.
	AnnotationCreateOnly = "berth.dev/create-only"
	// AnnotationManifest has the fields that the template last set, so that one which it drops can be removed.
	AnnotationManifest = "berth.dev/manifest"
)

// On what Berth writes to put a namespace to sleep and to wake it.
const (
	// SleepQuota names the ResourceQuota that keeps Pods out of a sleeping namespace.
	SleepQuota = "berth-sleep"
	// LabelSleep is "true" on that quota.
	LabelSleep = "berth.dev/sleep"
	// AnnotationInstallation is on that quota and on EndpointSlices on another cluster than the hub, and names the Berth that wrote it.
	AnnotationInstallation = "berth.dev/installation"
	// AnnotationWokenAt is set on a workload so that its controller makes the Pods at once.
	AnnotationWokenAt = "berth.dev/woken-at"
)

// For the waker, which answers the requests to a sleeping namespace.
const (
	// Waker names its Deployment, its Service and its ClusterRoleBinding. Where that binding exists, the waker is installed.
	Waker = "berth-waker"
	// AnnotationWakeOnRequest says on a Service whether a request to it wakes its namespace, be it exposed or not.
	AnnotationWakeOnRequest = "berth.dev/wake-on-request"
	// AnnotationRequested is the waker's one write: it is set on the SleepQuota to ask for a wake.
	AnnotationRequested = "berth.dev/requested"
	// SliceManager is the label endpointslice.kubernetes.io/managed-by of the EndpointSlices that lead to the waker.
	SliceManager = "berth.dev"
)

// LabelAggregateToTemplates gives Berth the rights of a ClusterRole on which it is "true", so that templates can hold further kinds.
const LabelAggregateToTemplates = "berth.dev/aggregate-to-templates"

// MarkPullSecrets is on a ServiceAccount twice: as an annotation it lists the
// imagePullSecrets entries that Berth added, and as a label it lets Berth find them.
// On another cluster than the hub, .INSTALLATION follows.
const MarkPullSecrets = "berth.dev/image-pull-secrets"

// AnnotationUnreadable is on Berth's Lease while the leader cannot read part of the cluster, and says why.
const AnnotationUnreadable = "berth.dev/unreadable"

// InCluster is the name of the hub, the cluster that Berth runs in, among the clusters that a rule can target.
const InCluster = "in-cluster"
