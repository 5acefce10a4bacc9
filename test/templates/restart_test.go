package templates_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
)

// rewritten are objects that the API server stores otherwise than they are written.
var rewritten = []string{
	`{apiVersion: v1, kind: ResourceQuota, metadata: {name: odd},
		spec: {scopes: [], hard: {cpu: 0.5, requests.memory: 1024Mi, limits.memory: 1.5Gi, limits.cpu: "0.0001", pods: 1e3, services: 5}}}`,
	`{apiVersion: v1, kind: LimitRange, metadata: {name: odd}, spec: {limits: [
		{type: Container, max: {cpu: 2000m}, min: {memory: 0.1Mi}, maxLimitRequestRatio: {cpu: 4.0}},
		{type: Pod, max: {cpu: 4}}, {type: PersistentVolumeClaim, min: {storage: 1000M}}]}}`,
	`{apiVersion: v1, kind: LimitRange, metadata: {name: empty}}`,
	`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: odd}, spec: {podSelector: {matchLabels: {}},
		ingress: [{from: [], ports: [{port: 80}, {port: http}]}], egress: [{to: [{ipBlock: {cidr: 192.0.2.0/24, except: []}}], ports: [{port: 53, protocol: UDP}]}]}}`,
	`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: empty}}`,
	`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: odd}, roleRef: {kind: ClusterRole, name: admin},
		subjects: [{kind: User, name: ada}, {kind: ServiceAccount, name: odd}]}`,
	`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: empty}, roleRef: {kind: ClusterRole, name: edit}, subjects: []}`,
	`{apiVersion: v1, kind: ConfigMap, metadata: {name: odd, labels: {a: b}}, immutable: false, data: {empty: ""}, binaryData: {bytes: /wA=}}`,
	`{apiVersion: v1, kind: ConfigMap, metadata: {name: empty}, data: {}}`,
	`{apiVersion: v1, kind: ServiceAccount, metadata: {name: odd}, secrets: [], imagePullSecrets: [{name: pull}]}`,
}

func TestServerDefaultsAndARestartMakeNoWrite(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.Argo3)
	first := k.Run()
	k.Preview("quiet", kit.Labelled("test=quiet"))
	objects := slices.Concat(rewritten, shippedKinds)
	awaitStatus(k, template(k, "quiet", applications("quiet")+database, objects...), "Synced", 1, 0)
	k.Settle(first)
	writes, password := k.Writes(), k.Data("quiet", "db")
	var inNamespace []string
	k.Expect(writes).To(ContainElement(And(ContainSubstring(" quiet/"), Not(HavePrefix("create events "))), &inNamespace))
	k.Expect(inNamespace).To(And(HaveLen(len(objects)+1), HaveEach(HavePrefix("create "))))

	k.Must(first.Stop())
	k.Settle(k.Run())
	k.Expect(k.Writes()).To(Equal(writes))
	k.Expect(k.Data("quiet", "db")).To(And(HaveKey("password"), Equal(password)))
}

func TestWhatChangedWhileBerthWasDownIsCaughtUpWith(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.Argo3)
	first := k.Run()
	for _, name := range []string{"deleted", "retained", "edited"} {
		k.Namespace(name, "test="+name)
	}
	deleted := template(k, "deleted", labelled("deleted")+database, shippedKinds...)
	retained := template(k, "retained", labelled("retained")+", deletionPolicy: Retain", shippedKinds...)
	template(k, "edited", labelled("edited"), settings)
	going, staying := awaitObjects(k, "deleted", shippedKinds...), awaitObjects(k, "retained", shippedKinds...)
	edited, password := awaitObjects(k, "edited", settings)[0], k.Data("deleted", "db")
	k.Must(first.Stop())

	k.Delete(deleted)
	k.Delete(retained)
	k.Patch(edited, "data: {level: debug}")
	second := k.Run()
	awaitAllGone(k, going...)
	awaitContent(k, edited, "data: {level: info}")
	k.Settle(second)
	expectUnchanged(k, staying...)
	k.Expect(k.Data("deleted", "db")).To(And(HaveKey("password"), Equal(password)))
}
