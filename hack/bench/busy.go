package main

import (
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/testcluster"
)

// busyApplications measures what Berth asks for in one teardown, while the statuses of a third of the Applications are being written.
// What its watch brings meanwhile does not count, since that comes with or without a teardown.
func busyApplications(env *environment) error {
	const applications, busy, resourcesIn40KiB = 170, 60, 200
	name := func(i int) string { return fmt.Sprint("busy-", i) }
	if err := inParallel(applications, func(i int) error { return env.createApplication(name(i), resourcesIn40KiB) }); err != nil {
		return err
	}
	proxy, err := env.Proxy(env.berthID)
	if err != nil {
		return err
	}
	defer proxy.Close()
	berth, err := env.startBerth("--kubeconfig=" + proxy.Identity.Kubeconfig)
	if err != nil {
		return err
	}
	defer berth.Kill()

	for run := range env.runs {
		preview := fmt.Sprint("preview-", run)
		createErr := env.createApplication(preview, 0)
		if _, err := env.settledWrites(testcluster.BerthUser); err != nil || createErr != nil {
			return errors.Join(createErr, err)
		}
		patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":{"reconciledAt":%q}}`, time.Now().UTC().Format(time.RFC3339)))
		before := proxy.ReplyBytes()
		_, err := env.timeUntil(&argocd.ApplicationList{}, "", 1, isDeletion, func() error {
			return inParallel(busy+1, func(i int) error {
				if i == busy*3/4 {
					return env.admin.Delete(env.ctx, applicationNamed(preview))
				}
				return env.admin.Patch(env.ctx, applicationNamed(name(i)), patch)
			})
		})
		if err != nil {
			return err
		}
		env.results.add("busy Applications: read for one teardown, MiB", "Berth", float64(proxy.ReplyBytes()-before)/kibibyte/kibibyte)
	}
	return nil
}
