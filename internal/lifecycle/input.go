package lifecycle

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/seed"
)

// Input is everything that decides a namespace's claims and its fate. Decide never modifies it.
type Input struct {
	plan.Input
	// Objects are those of seed.Input. A teardown removes the copies among them.
	Objects []*seed.Object
	// AppSets has the live ApplicationSets behind the claims that are ending or have ended, by NAMESPACE/NAME.
	AppSets map[string]*AppSetState
	// AppStoredHere names an Application that is stored in the namespace, if any is.
	AppStoredHere string
	// LastTerms has, by Application, what the hub stored during an outage of the namespace's cluster.
	LastTerms map[types.UID]record.LastTerms

	// Confirmation answers the ConfirmationKey of an earlier Plan, or is nil.
	Confirmation *Confirmation
	// Inspected answers the Inspect of an earlier Plan, or is nil.
	Inspected *Contents
	// TeardownError is set while a step of the teardown keeps failing.
	TeardownError TeardownError
	// Memory is that of the namespace's last Plan.
	Memory Memory
	// IsForecast says that there is no controller's Memory to go by.
	IsForecast bool
}

// Confirmation says that Argo CD's objects were read from the API server, bypassing the
// cache, after a Plan asked for that. Key is that Plan's ConfirmationKey.
type Confirmation struct {
	Key      string
	Contents Contents
}

// TeardownError says that the API server keeps rejecting a step of the teardown.
type TeardownError struct {
	// Message is the API server's error, or empty if nothing is being rejected.
	Message string
	Since   time.Time
	// These say which steps fail: the reads before the teardown, the deletion, the write of the record.
	Reads, Deletion, Record bool
}

// Memory is what the controller carries from a namespace's Plan to its next Input. Losing it deletes nothing sooner.
type Memory struct {
	Expiry     ExpiryMemory
	Inspection InspectionMemory
}
