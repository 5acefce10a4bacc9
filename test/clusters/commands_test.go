package clusters_test

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/test/kit"
)

// The parts of the commands' JSON that these tests read. They are spelled out, since scripts rely on the names.
type (
	statusReport struct {
		Clusters []clusterHealth
		Rules    []struct {
			Name     string
			Failures []struct{ Cluster, Namespace, Reason string }
		}
		Namespaces []struct{ Cluster, Name, State string }
	}
	clusterHealth struct {
		Name, State, Message string
		MissingRights        []string
	}
	explainReport struct {
		Namespace    struct{ Phase string }
		Secrets      []struct{ Name, State, Reason string }
		Applications []struct{ Name, Claim, OnDelete string }
	}
	leftoversReport struct {
		Namespaces []struct{ Name string }
	}
	doctorReport struct{ Checks []doctorCheck }
	doctorCheck  struct {
		Name, Result string
		Findings     []struct {
			Object  struct{ Name string }
			Message string
		}
	}
)

// ask runs a command with -o json, and returns the report and the exit code.
func ask[R any](hub *kit.Kit, args ...string) (report R, code int) {
	hub.T.Helper()
	output, code := hub.Command(append(args, "-o", "json")...)
	hub.Expect(code).To(BeNumerically("<", 2), output)
	hub.Expect(json.Unmarshal([]byte(output), &report)).To(Succeed(), output)
	return report, code
}

// setClusters puts --clusters on Berth's Deployment, where the commands read it.
func setClusters(hub *kit.Kit, clusters string) {
	hub.T.Helper()
	d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "berth-system", Name: "berth"}}
	hub.Change(d, func() {
		container := &d.Spec.Template.Spec.Containers[0]
		container.Args = append(container.Args, "--clusters="+clusters)
	})
}

// clustersCheck is what doctor says about the clusters.
func clustersCheck(hub *kit.Kit) doctorCheck {
	hub.T.Helper()
	report, _ := ask[doctorReport](hub, "doctor")
	var found doctorCheck
	hub.Expect(report.Checks).To(ContainElement(HaveField("Name", "clusters"), &found))
	return found
}

// failWith matches a failed check with one finding that has all the words.
func failWith(words ...string) OmegaMatcher {
	var matchers []OmegaMatcher
	for _, word := range words {
		matchers = append(matchers, ContainSubstring(word))
	}
	return And(HaveField("Result", "Failed"), HaveField("Findings", ContainElement(HaveField("Message", And(matchers...)))))
}

func TestStatusDoctorAndTheMetricsShowEachCluster(t *testing.T) {
	hub, east := arrange(t)
	setClusters(hub, "east")
	hub.Shared("pull", everywhere)
	c := hub.Run("--clusters=east")
	hub.Preview("local")
	east.preview(hub, "remote")
	east.preview(hub, "other")
	hub.Settle(c)

	status, code := ask[statusReport](hub, "status")
	hub.Expect(code).To(BeZero())
	hub.Expect(status.Clusters).To(ConsistOf(And(HaveField("Name", "east"), HaveField("State", "Connected"), HaveField("MissingRights", BeEmpty()))))
	hub.Expect(status.Namespaces).To(ContainElements(
		And(HaveField("Cluster", ""), HaveField("Name", "local")),
		And(HaveField("Cluster", "east"), HaveField("Name", "remote"), HaveField("State", "Claimed")),
	))
	hub.Expect(clustersCheck(hub).Result).To(Equal("OK"))

	metrics := hub.Scrape(c)
	hub.Expect(metrics.Sum("berth_cluster_connected", `cluster="east"`)).To(Equal(1.0))
	hub.Expect(metrics.Sum("berth_namespaces", `cluster="east"`, `state="owned"`)).To(Equal(2.0))
	hub.Expect(metrics.Sum("berth_namespaces", `{state="owned"}`)).To(Equal(1.0))
	hub.Expect(metrics.Sum("berth_copies", `state="synced"`)).To(Equal(3.0))
	hub.Expect(metrics.Sum("controller_runtime_reconcile_total", `controller="seeding/east"`)).To(BeNumerically(">", 0))

	east.Secret("remote", "tls", "token=theirs")
	hub.Secret("berth-system", "tls", "token=one")
	sync := hub.Sync("tls", "sourceNamespace: berth-system, sourceSecretName: tls, targetApplications: {projects: ['*']}, targetClusters: ['*']")
	hub.AwaitStatus(sync, "CopiesFailed", 3, 2, 1)
	hub.Expect(sync.Status.SyncedNamespaces).To(ConsistOf("local", "east/other"))
	hub.Expect(sync.Status.FailedNamespaces).To(ConsistOf("east/remote"))
	status, code = ask[statusReport](hub, "status")
	hub.Expect(code).To(Equal(1))
	hub.Expect(status.Rules).To(ContainElement(HaveField("Failures", ConsistOf(
		And(HaveField("Cluster", "east"), HaveField("Namespace", "remote"), HaveField("Reason", "Conflict")),
	))))
	hub.Delete(sync)

	east.Delete(&admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: metav1.ObjectMeta{Name: "berth-namespaces"}})
	hub.Expect(clustersCheck(hub)).To(And(
		failWith("config/spoke"), HaveField("Findings", ConsistOf(HaveField("Object.Name", "berth-namespaces"))),
	))

	east.proxy.Down()
	hub.AwaitEvent(east.secret, "Warning ClusterUnavailable")
	hub.Eventually(func() []clusterHealth {
		status, code = ask[statusReport](hub, "status")
		return status.Clusters
	}).Should(ConsistOf(And(HaveField("State", "Unreachable"), HaveField("Message", Not(BeEmpty())))))
	hub.Expect(code).To(Equal(1))
	hub.Expect(clustersCheck(hub).Result).To(Equal("Failed"))
}

func TestExplainLeftoversAndKeepActOnTheNamedCluster(t *testing.T) {
	hub, east := arrange(t)
	setClusters(hub, "east")
	hub.Shared("pull", everywhere)
	hub.Run("--clusters=east")
	hub.Preview("local")
	namesake := hub.Namespace("remote")
	app := east.preview(hub, "remote")
	east.AwaitData("remote", "pull", "token=one")
	hub.Close(east.preview(hub, "left", kit.Annotated("berth.dev/grace-period=1h")))

	explained, _ := ask[explainReport](hub, "explain", "remote", "--cluster=east")
	hub.Expect(explained.Secrets).To(ConsistOf(And(HaveField("Name", "pull"), HaveField("State", "Synced"))))
	hub.Expect(explained.Applications).To(ConsistOf(And(HaveField("Claim", "Claimed"), HaveField("OnDelete", "Deleted"))))
	explained, _ = ask[explainReport](hub, "explain", "remote")
	hub.Expect(explained.Secrets).To(ConsistOf(HaveField("State", "NotTargeted")))

	left, _ := ask[leftoversReport](hub, "leftovers", "--cluster=east")
	hub.Expect(left.Namespaces).To(ConsistOf(HaveField("Name", "left")))
	left, _ = ask[leftoversReport](hub, "leftovers")
	hub.Expect(left.Namespaces).To(BeEmpty())

	for _, command := range [][]string{{"explain", "remote"}, {"leftovers"}, {"keep", "remote"}} {
		output, code := hub.Command(append(command, "--cluster=west")...)
		hub.Expect(code).To(Equal(2), output)
		hub.Expect(output).To(ContainSubstring("west"))
	}

	output, code := hub.Command("keep", "remote", "--cluster=east")
	hub.Expect(code).To(BeZero(), output)
	hub.Close(app)
	east.ExpectKept("remote")
	hub.AwaitEvent(app, "Normal NamespaceKept", "On cluster east: ")
	expectUnchanged(hub, namesake)
}
