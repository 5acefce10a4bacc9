package parse_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/internal/parse"
)

func TestWhichClustersAPatternMatches(t *testing.T) {
	const context = "arn:aws:eks:eu-west-1:111122223333:cluster/Preview"
	for _, c := range []struct {
		patterns string
		cluster  parse.Cluster
		want     bool
	}{
		{"preview", parse.Cluster{Name: "preview"}, true},
		{" prod,\n PREVIEW-* ", parse.Cluster{Name: "Preview-EU"}, true},
		{"preview", parse.Cluster{Name: "preview-eu"}, false},
		{context, parse.Cluster{Name: context}, true},
		{"*", parse.Cluster{Name: context}, true},
		{"gke_shop_*", parse.Cluster{Name: "gke_shop_europe-west1_preview"}, true},
		{"*", parse.Cluster{Project: "shop", Name: "preview"}, false},
		{"preview", parse.Cluster{Project: "shop", Name: "preview"}, false},
		{"shop/preview", parse.Cluster{Project: "shop", Name: "preview"}, true},
		{"shop/*", parse.Cluster{Project: "shop", Name: "a/b"}, true},
		{"*/*", parse.Cluster{Project: "shop", Name: "preview"}, true},
		{"*/preview", parse.Cluster{Name: context}, true},
		{"*/preview", parse.Cluster{Project: "shop", Name: "preview"}, false},
		{"shop/preview", parse.Cluster{Project: "other", Name: "shop/preview"}, false},
	} {
		patterns, err := parse.ClusterGlobs(c.patterns)
		NewWithT(t).Expect(parse.ClusterPatterns(patterns).Match(c.cluster), err).To(Equal(c.want), "%q and %s", c.patterns, c.cluster)
	}
}

func TestWhatIsNoListOfClustersIsRefused(t *testing.T) {
	for _, text := range []string{"- preview", `["preview"]`, "preview-[", "!prod"} {
		_, err := parse.ClusterGlobs(text)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring("is not a cluster's name")), text)
	}
}
