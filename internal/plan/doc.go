// Package plan decides what Berth does to one namespace. It has no client, context,
// logger or clock: the controller, its dry run and the commands that explain all
// pass an [Input] to [Decide] and get the same [Plan].
//
// The entry points and their types:
//
//	input.go        Input: the cluster's state, as far as it concerns the namespace
//	output.go       Plan: the writes, the Warnings and when to requeue
//	planner.go      Decide; start reading here
//	forecast.go     Forecast: Decide repeated on simulated writes, for the commands
//	verdict.go      Verdict: the one decision on what becomes of a namespace, and its words
//	matches.go      Matches: why each rule does or does not target the namespace, for explain
//
// Reading objects:
//
//	namespace.go    a Namespace's labels, annotations and record
//	switches.go     its protected, isolated and adopt, and who has written them
//	wiped.go        what goes back on it after a sync with Replace=true
//	reviews.go      what Argo CD's impersonated account may do, and whether admission guards the Namespace
//	appsettings.go  the labels and annotations of an Application or an ApplicationSet
//	unknownkeys.go  misspelt or misplaced berth.dev/ keys
//	appstate.go     whether an Application may claim the namespace, or has lost its claim
//
// While an Application lives:
//
//	finalizer.go    adding and removing Berth's finalizer
//	create.go       creating a missing namespace
//	metadata.go     its managedNamespaceMetadata
//	claim.go        adding claims to the record, and updating them
//	ownership.go    whether Berth owns a namespace that gets a new claim
//	foretell.go     the verdict ahead of time
//	inspection.go   what a sync has deployed that bears on it
//	suspension.go   waiting for a missing AppProject, cluster or Argo CD namespace
//	pod.go          what is read of a Pod
//	pods.go         Pods that fail to pull and lack a pull secret
//	remote.go       what differs on another cluster than the hub
//	outage.go       a cluster that Berth cannot work on
//	lastterms.go    what the hub stores meanwhile of a departing Application
//	seeding.go      the call of package seed, which plans the copies
//	withheld.go     why an Application does not get what a rule writes
//
// Sleep and expiry:
//
//	schedule.go     sleep-after and awake-hours: when a claim is idle
//	idle.go         activity, and whether the namespace should be asleep
//	sleep.go        the steps of falling asleep and of waking
//	workloads.go    the quota, Pods and controllers that those steps read
//	expiry.go       berth.dev/expires
//
// When a claim ends, in the order of events:
//
//	waits.go        what Argo CD has to finish first
//	endclaims.go    which claims have ended, and removing them from the record
//	brake.go        the wait for the volumes of an ApplicationSet's namespaces
//	confirmation.go the uncached reads that must come first
//	contents.go     the objects that those reads find in the namespace
//	leftbehind.go   those of them that outlived their Application or are marked to be kept
//	retention.go    remembering each departed Application's reasons to keep the namespace
//	teardown.go     keeping the namespace, scheduling its deletion or deleting it
//	kept.go         what a person can do to end a keep
//	otherusers.go   what else still uses the namespace
//	terminating.go  waiting for a Terminating namespace
//
// Three more files serve all of these: recordupdate.go collects a change of the record
// with its Events, status.go words berth.dev/status, and deadlines.go turns a wait into Plan.RequeueAt.
//
// docs/teardown.md describes the same rules for users. "Set" is short for ApplicationSet.
package plan
