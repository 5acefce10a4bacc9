package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// namespaceSource is how Argo CD comes by the namespace.
type namespaceSource string

const (
	createNamespace   namespaceSource = "CreateNamespace"
	managedMetadata   namespaceSource = "managedNamespaceMetadata"
	namespaceManifest namespaceSource = "Namespace manifest"
	namespaceHook     namespaceSource = "Namespace hook"
)

// deletion is a way to delete an Application.
type deletion string

const (
	foregroundCascade deletion = "foreground cascade"
	backgroundCascade deletion = "background cascade"
	elementDropped    deletion = "element dropped"
	setDeleted        deletion = "set deleted"
	// withoutFinalizer deletes nothing, yet is no request to keep anything.
	withoutFinalizer deletion = "no resources finalizer"
	cascadeFalse     deletion = "--cascade=false"
	preserved        deletion = "preserveResourcesOnDeletion"
)

// neighbour is a second Application that deploys an object into the namespace.
type neighbour string

const (
	sameDestination  neighbour = "same destination"
	otherDestination neighbour = "another destination"
	noDestination    neighbour = "no destination"
	// managedNeighbour has the label wherever the first has it, and is deleted after it.
	managedNeighbour neighbour = "managed, same destination"
)

var (
	kinds = []kind{configMapKind, secretKind, serviceKind, serviceAccountKind, volumeKind, deploymentKind, roleKind, databaseKind}

	keepMarks = []annotation{deleteFalse, deleteFalseInList, helmKeep}
	// With these Argo CD deletes the object; the test gives the confirmation.
	otherMarks = []annotation{"", pruneFalse, deleteConfirm}
	hooks      = []annotation{"", preSyncHook, postSyncHook, postDeleteHook}

	syncOptions = []string{"", "ServerSideApply=true", "Replace=true", "ApplyOutOfSyncOnly=true", "PruneLast=true"}

	untrackedNamespaces = []namespaceSource{createNamespace, managedMetadata}
	namespaceSources    = []namespaceSource{createNamespace, managedMetadata, namespaceManifest, namespaceHook}

	ordinaryDeletions = []deletion{foregroundCascade, backgroundCascade, elementDropped, setDeleted, withoutFinalizer}
	sparingDeletions  = []deletion{cascadeFalse, preserved}

	neighbours = []neighbour{sameDestination, otherDestination, noDestination, managedNeighbour}
)

// scenario is the life of an Application. Its manifests get their namespace when it is deployed.
type scenario struct {
	manifests       []manifest
	namespaceSource namespaceSource
	namespaceMark   annotation
	syncOption      string
	deletion        deletion
	neighbour       neighbour
	neighbourKind   kind
}

// deck deals its values in random order, and each of them before any comes again.
// That covers every value in far fewer scenarios than independent draws would.
type deck[T any] struct {
	random       *rand.Rand
	values, left []T
}

func newDeck[T any](random *rand.Rand, values []T) *deck[T] {
	return &deck[T]{random: random, values: values}
}

func (d *deck[T]) deal() T {
	if len(d.left) == 0 {
		d.left = slices.Clone(d.values)
		d.random.Shuffle(len(d.left), func(i, j int) { d.left[i], d.left[j] = d.left[j], d.left[i] })
	}
	value := d.left[0]
	d.left = d.left[1:]
	return value
}

// generateScenarios gives most scenarios one reason to keep the namespace, or none,
// since a second reason would hide that Berth had missed the first.
func generateScenarios(seed uint64) []scenario {
	random := rand.New(rand.NewPCG(seed, 0))
	kindDeck, hookDeck, optionDeck := newDeck(random, kinds), newDeck(random, hooks), newDeck(random, syncOptions)
	keepDeck, otherMarkDeck := newDeck(random, keepMarks), newDeck(random, otherMarks)
	untrackedDeck, sourceDeck := newDeck(random, untrackedNamespaces), newDeck(random, namespaceSources)
	deletionDeck := newDeck(random, ordinaryDeletions)

	var scenarios []scenario
	add := func(adjust func(*scenario)) {
		s := scenario{
			namespaceSource: untrackedDeck.deal(), syncOption: optionDeck.deal(),
			deletion: deletionDeck.deal(), neighbourKind: kindDeck.deal(),
		}
		adjust(&s)
		for i := range 1 + random.IntN(2) {
			plain := manifest{kind: kindDeck.deal(), name: fmt.Sprint("plain-", i), mark: otherMarkDeck.deal()}
			// With no cascade nobody is asked to confirm, and the mark would be a reason to keep.
			if plain.mark == deleteConfirm && s.deletion == withoutFinalizer {
				plain.mark = ""
			}
			s.manifests = append(s.manifests, plain)
		}
		if hook := hookDeck.deal(); hook != "" && s.canRun(hook) {
			s.manifests = append(s.manifests, manifest{kind: configMapKind, name: "hook", hook: hook})
		}
		scenarios = append(scenarios, s)
	}

	for _, deletion := range ordinaryDeletions {
		add(func(s *scenario) { s.deletion = deletion })
	}
	for _, source := range []namespaceSource{namespaceManifest, namespaceHook} {
		add(func(s *scenario) { s.namespaceSource, s.deletion = source, foregroundCascade })
		add(func(s *scenario) { s.namespaceSource, s.namespaceMark = source, keepDeck.deal() })
	}
	markedDeck := newDeck(random, kinds)
	for i := range kinds {
		add(func(s *scenario) {
			s.manifests = []manifest{{kind: markedDeck.deal(), name: "marked", mark: keepDeck.deal()}}
			// The mark has to count also when the last Application to leave never deployed that kind.
			if i < 2 {
				s.neighbour = managedNeighbour
			}
		})
	}
	add(func(s *scenario) {
		s.manifests = []manifest{{kind: secretKind, name: "marked-hook", mark: keepDeck.deal(), hook: preSyncHook}}
	})
	for _, deletion := range sparingDeletions {
		add(func(s *scenario) { s.deletion, s.namespaceSource = deletion, sourceDeck.deal() })
	}
	for _, neighbour := range neighbours {
		add(func(s *scenario) { s.neighbour = neighbour })
	}
	return scenarios
}

// canRun rules out the hooks on which Argo CD would wait for ever, with or without Berth.
func (s scenario) canRun(hook annotation) bool {
	switch hook {
	case postSyncHook: // It waits for health, and nothing binds a volume here.
		return !slices.ContainsFunc(s.manifests, func(m manifest) bool { return m.kind == volumeKind })
	case postDeleteHook: // It needs the namespace, which the cascade may have deleted.
		return slices.Contains(untrackedNamespaces, s.namespaceSource) || s.namespaceMark != ""
	default:
		return true
	}
}

func (s scenario) String() string {
	text := fmt.Sprintf("%s [%s], sync option %q, %s", s.namespaceSource, s.namespaceMark, s.syncOption, s.deletion)
	if s.neighbour != "" {
		text += fmt.Sprintf(", a neighbour (%s) with a %s", s.neighbour, s.neighbourKind.name)
	}
	lines := []string{text}
	for _, m := range s.manifests {
		lines = append(lines, fmt.Sprintf("%s %s [%s] [%s]", m.kind.name, m.name, m.mark, m.hook))
	}
	return strings.Join(lines, "\n")
}
