package pods_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/e2e/node"
	"github.com/berth-dev/berth/test/testcluster"
)

// browser is headless Chromium, driven over the pipes of its DevTools protocol.
type browser struct {
	t        *testing.T
	commands io.Writer
	replies  *bufio.Reader
	lastID   int
	session  string
}

// devToolsValues are the parameters and the results of the few commands that the tests send.
type devToolsValues struct {
	URL        string `json:"url,omitempty"`
	TargetID   string `json:"targetId,omitempty"`
	Flatten    bool   `json:"flatten,omitempty"`
	SessionID  string `json:"sessionId,omitempty"`
	Expression string `json:"expression,omitempty"`
	Data       []byte `json:"data,omitempty"`
	Result     struct {
		Value string `json:"value"`
	} `json:"result,omitzero"`
}

type devToolsMessage struct {
	ID        int            `json:"id"`
	SessionID string         `json:"sessionId,omitempty"`
	Method    string         `json:"method,omitempty"`
	Params    devToolsValues `json:"params"`
	Result    devToolsValues `json:"result,omitzero"`
}

// browse opens a URL of a site in a window of some size.
func browse(t *testing.T, url, size string) *browser {
	t.Helper()
	folder, err := testcluster.Tool(t.Context(), "chromium", nil)
	must(t, err)
	commandsOut, commandsIn, err := os.Pipe()
	must(t, err)
	repliesOut, repliesIn, err := os.Pipe()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), filepath.Join(folder, "chromium"), "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--remote-debugging-pipe",
		"--window-size="+size, "--host-resolver-rules=MAP *.test "+node.Ingress, "--user-data-dir="+filepath.Join(os.TempDir(), "chromium-"+size))
	cmd.ExtraFiles = []*os.File{commandsOut, repliesIn}
	must(t, errors.Join(cmd.Start(), commandsOut.Close(), repliesIn.Close()))
	t.Cleanup(func() { _ = cmd.Wait() }) // The end of the test has killed it.

	b := &browser{t: t, commands: commandsIn, replies: bufio.NewReader(repliesOut)}
	target := b.call("Target.createTarget", devToolsValues{URL: url}).TargetID
	b.session = b.call("Target.attachToTarget", devToolsValues{TargetID: target, Flatten: true}).SessionID
	return b
}

// call returns nothing for a command that fails, as one does while the page loads again.
func (b *browser) call(method string, params devToolsValues) devToolsValues {
	b.t.Helper()
	b.lastID++
	command, err := json.Marshal(devToolsMessage{ID: b.lastID, SessionID: b.session, Method: method, Params: params})
	must(b.t, err)
	_, err = b.commands.Write(append(command, 0))
	must(b.t, err)
	for {
		text, err := b.replies.ReadBytes(0)
		must(b.t, err)
		var reply devToolsMessage
		if json.Unmarshal(text[:len(text)-1], &reply) == nil && reply.ID == b.lastID {
			return reply.Result
		}
	}
}

func (b *browser) evaluate(expression string) string {
	b.t.Helper()
	return b.call("Runtime.evaluate", devToolsValues{Expression: expression}).Result.Value
}

// awaitText waits for a JavaScript expression to give some text.
func (b *browser) awaitText(expression, want string) {
	b.t.Helper()
	await(b.t, "the page to show "+want, func() error {
		// Chromium drops a connection attempt when an address of its host changes, as one does with each Pod.
		// With a window it then tries again by itself, but the headless build stays on its error page.
		if b.evaluate("location.protocol") == "chrome-error:" {
			b.call("Page.reload", devToolsValues{})
			return errors.New("the browser cannot load it")
		}
		if got := b.evaluate(expression); !strings.Contains(got, want) {
			return fmt.Errorf("it shows %q, on the page %q", got, b.evaluate("document.body.innerText"))
		}
		return nil
	})
}

// screenshot goes into the folder of the logs, which is kept after a failure.
func (b *browser) screenshot(name string) {
	b.t.Helper()
	await(b.t, "a screenshot", func() error {
		image := b.call("Page.captureScreenshot", devToolsValues{}).Data
		if len(image) == 0 {
			return errors.New("it is empty")
		}
		return os.WriteFile(filepath.Join(node.Logs(), name+".png"), image, 0o600)
	})
}

func TestTheWaitingPageShowsProgressAndLandsOnThePathOrSaysThatItCannot(t *testing.T) {
	parallelWithWaker(t)
	const pageText, path = "document.body.innerText", "/orders/<b>7"
	objects := siteObjects("page")
	// Its Pod starts only while this is there.
	gate := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "page", Name: "gate"}}
	objects[0].(*appsv1.Deployment).Spec.Template.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{
		{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: gate.Name}}},
	}
	create(t, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "page"}})
	create(t, gate.DeepCopy())
	s := openSite(t, "page", objects...)
	s.putToSleep(t)
	must(t, kube.Delete(t.Context(), gate))

	phone := browse(t, "http://page.test"+path+"#total", "360,640")
	phone.awaitText(pageText, "Waking this preview")
	phone.awaitText("document.querySelector('[aria-current=step]').innerText", "Waiting until it answers")
	phone.awaitText("`${performance.getEntriesByType('resource').length} loaded, ${document.documentElement.scrollWidth} wide`", "0 loaded, 360 wide")
	phone.screenshot("waiting-phone")
	phone.awaitText(pageText, "It was woken, but has not become ready")
	phone.screenshot("not-started-phone")

	create(t, gate)
	awaitPod(t, s.name, "web", isReady)
	s.awaitHandBack(t)
	s.putToSleep(t)
	must(t, kube.Delete(t.Context(), gate))
	desktop := browse(t, "http://page.test"+path+"#total", "720,400")
	desktop.awaitText(pageText, "Waking this preview")
	desktop.screenshot("waiting")
	gate.ResourceVersion = ""
	create(t, gate)
	desktop.awaitText(pageText+" + location.hash", "page 8080 GET "+path+" #total")
	s.awaitHandBack(t)
}
