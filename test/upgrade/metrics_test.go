package upgrade_test

import (
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

var (
	sampleName = regexp.MustCompile(`^\w+`)
	labelPair  = regexp.MustCompile(`(\w+)="(?:[^"\\]|\\.)*"`)
)

func expectMetricsStay(k *kit.Kit, old testcluster.Metrics, controller *kit.Controller) {
	// The changelog tells users of the controller's new name.
	renamed := strings.NewReplacer(`"namespace"`, `"lifecycle"`, `"namespace/`, `"lifecycle/`)
	before := seriesOf(testcluster.Metrics(renamed.Replace(string(old))))
	k.Expect(before).To(ContainElements("# TYPE berth_copies gauge", `berth_teardowns_total{outcome="kept"}`), "the scrape was misread")
	k.Expect(missingFrom(seriesOf(k.Scrape(controller)), before)).To(BeEmpty(), "metrics are gone, or have another type or other labels")
}

// seriesOf lists each metric's type, and each series without its value.
func seriesOf(metrics testcluster.Metrics) []string {
	var series []string
	for line := range strings.Lines(string(metrics)) {
		if strings.HasPrefix(line, "# TYPE ") {
			series = append(series, strings.TrimSpace(line))
		}
		name := sampleName.FindString(line)
		if name == "" {
			continue
		}
		var labels []string
		for _, match := range labelPair.FindAllStringSubmatch(line, -1) {
			pair, label := match[0], match[1]
			// Dashboards select by these values. The others, such as HTTP codes, differ from run to run.
			if strings.HasPrefix(name, "berth_") || slices.Contains([]string{"controller", "name"}, label) {
				label = pair
			}
			labels = append(labels, label)
		}
		series = append(series, name+"{"+strings.Join(labels, ",")+"}")
	}
	return series
}
