package cache

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

// version is a resource version. The empty one is earlier than any other.
type version string

func versionOf(object metav1.Object) version { return version(object.GetResourceVersion()) }

func (v version) after(other version) bool { return CompareVersions(string(v), string(other)) > 0 }

// CompareVersions orders two resource versions of one kind. An empty one comes first.
func CompareVersions(a, b string) int {
	if a == "" || b == "" {
		return len(a) - len(b)
	}
	// A list fails on a server whose versions cannot be compared, so none gets here.
	order, _ := resourceversion.CompareResourceVersion(a, b)
	return order
}

// checkComparable fails for a server whose resource versions are not numbers. A Cache
// could not tell old from new there, and must not pass for one that is up to date.
func checkComparable(v version) error {
	if _, err := resourceversion.CompareResourceVersion(string(v), string(v)); err != nil {
		return fmt.Errorf("the API server's resource versions cannot be ordered: %w", err)
	}
	return nil
}
