package fleet

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
)

// State says whether Berth can work on a cluster.
type State string

// The states of a cluster.
const (
	Connecting State = "Connecting"
	Connected  State = "Connected"
	// Unreachable also covers a login that fails.
	Unreachable State = "Unreachable"
	Refused     State = "Refused"
	// Gone means that the cluster Secret was deleted, or that --clusters no longer lists it.
	Gone State = "Gone"
)

// Health is the outcome of the last attempt to work on a cluster.
type Health struct {
	State State `json:"state"`
	// Message gives the cause and the cure of any State but Connected.
	Message       string   `json:"message,omitempty"`
	MissingRights []string `json:"missingRights,omitempty"`
	// DuplicateOf is set if the registration is refused because it leads to that cluster, which may be the hub.
	DuplicateOf string `json:"duplicateOf,omitempty"`
}

// PersistedState are what Berth has to know of a cluster after a restart. The JSON names never change.
type PersistedState struct {
	Project string `json:"project,omitempty"`
	Name    string `json:"name"`
	// Server is a digest of the URL, which can hold a password.
	Server string `json:"serverDigest"`
	// UID is that of kube-system, as the cluster last reported it.
	UID types.UID `json:"uid,omitempty"`
	// ServedUID is the UID of the cluster that Berth last served through this registration.
	ServedUID types.UID `json:"servedUID,omitempty"`
	// Replaced says that ServedUID has changed at some time.
	Replaced bool `json:"replaced,omitempty"`
	Health
	// Since is when the State began.
	Since time.Time `json:"since"`
}

// ID is what --clusters and the rules call the cluster.
func (f PersistedState) ID() parse.Cluster { return parse.ClusterNamed(f.Project, f.Name) }

// Cluster is one registration at one moment. It is never changed once others can see it.
type Cluster struct {
	PersistedState
	// Registration is empty for a cluster that is Gone.
	Registration argocd.Cluster
	Secret       corev1.ObjectReference
	// Connecting says that the first attempt with the present credentials is under way. Health is then an earlier one's.
	Connecting bool
	// Connection is the latest one, or nil. Unless the cluster is connected, it is closed, and shows what it last saw.
	Connection *Connection
}

// IsConnected reports whether Berth can work on the cluster now.
func (c *Cluster) IsConnected() bool { return c.State == Connected && !c.Connecting }

// Outage describes a cluster that is not connected to the planner.
func (c *Cluster) Outage() *plan.Outage {
	outage := &plan.Outage{Message: c.Message, Since: c.Since}
	switch {
	case c.IsConnected():
		return nil
	case c.Connecting:
		outage.Kind = plan.Connecting
	case c.State == Gone:
		outage.Kind = plan.Unregistered
	case c.State == Refused && c.ServedUID == "":
		outage.Kind = plan.NeverServed
	case c.State == Refused:
		outage.Kind = plan.Refused
	default:
		outage.Kind = plan.Unreachable
	}
	return outage
}

// setHealth keeps the first message of an outage, since the wording of a network error can differ from try to try.
func (c *Cluster) setHealth(health Health) {
	c.Connecting = false
	if c.State != health.State {
		c.Since = time.Now().Truncate(time.Second).UTC()
	} else if health.State == Unreachable && cause(c.Message) == cause(health.Message) {
		return
	}
	c.Health = health
}

// cause is the part of a message that Berth has worded itself.
func cause(message string) string {
	before, _, _ := strings.Cut(message, " (")
	return before
}

func digestOf(server string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(server))) }
