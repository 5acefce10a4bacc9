package login

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/streaming"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	restwatch "k8s.io/client-go/rest/watch"
)

var mediaTypes = []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf}

func TestRedirectsAreNotFollowed(t *testing.T) {
	g := NewWithT(t)
	elsewhere := startServer(t, whoAmI)
	for _, code := range []int{301, 302, 303, 307, 308} {
		s := startServer(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, elsewhere.URL+"/"+credential, code) })
		connection := s.connect(t, clusterConfig{BearerToken: credential}, Policy{})
		g.Expect(failureOf(t.Context(), connection)).To(failWithoutLeak(fmt.Sprintf("redirect (HTTP %d)", code)))
	}
	g.Expect(elsewhere.opened.Load()).To(BeZero())
}

func TestRepliesAreBounded(t *testing.T) {
	for _, compressed := range []bool{false, true} {
		t.Run(fmt.Sprint("compressed=", compressed), func(t *testing.T) {
			g := NewWithT(t)
			fetch := func(size int) (int, error) {
				s := startServer(t, func(w http.ResponseWriter, _ *http.Request) {
					if !compressed {
						_, _ = w.Write(make([]byte, size))
						return
					}
					w.Header().Set("Content-Encoding", "gzip")
					packer := gzip.NewWriter(w)
					_, _ = packer.Write(make([]byte, size))
					_ = packer.Close()
				})
				body, err := get(t.Context(), s.connect(t, clusterConfig{}, Policy{}).Config)
				return len(body), err
			}
			g.Expect(fetch(maxReplyBytes)).To(Equal(maxReplyBytes))
			g.Expect(fetch(maxReplyBytes + 1)).Error().To(MatchError(ErrReplyTooLarge))
		})
	}
}

func TestCompressionCanBeTurnedOff(t *testing.T) {
	g := NewWithT(t)
	s := startServer(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("Accept-Encoding")) })
	g.Expect(get(t.Context(), s.connect(t, clusterConfig{}, Policy{}).Config)).To(Equal("gzip"))
	g.Expect(get(t.Context(), s.connect(t, clusterConfig{DisableCompression: true}, Policy{}).Config)).To(BeEmpty())
}

func TestAnEndlessErrorKeepsOnlyItsCode(t *testing.T) {
	g := NewWithT(t)
	s := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Retry-After", "86400")
		w.WriteHeader(http.StatusTooManyRequests)
		for r.Context().Err() == nil {
			fmt.Fprint(w, "endless ")
		}
	})
	err := failureOf(t.Context(), s.connect(t, clusterConfig{}, Policy{}))
	g.Expect(err).To(Satisfy(apierrors.IsTooManyRequests))
	g.Expect(err.Error()).NotTo(ContainSubstring("endless"))
	delay, _ := apierrors.SuggestsClientDelay(err)
	g.Expect(delay).To(Equal(maxRetryAfter))
}

func TestAnErrorThatEchoesTheCredentialIsScrubbed(t *testing.T) {
	for _, mediaType := range append(mediaTypes, "text/plain") {
		for name, config := range map[string]clusterConfig{
			"token":    {BearerToken: credential},
			"password": {Username: "bob", Password: credential + `"<`},
		} {
			t.Run(mediaType+"/"+name, func(t *testing.T) {
				g := NewWithT(t)
				s := startServer(t, func(w http.ResponseWriter, r *http.Request) {
					_, password, _ := r.BasicAuth()
					message := "refused " + r.Header.Get("Authorization") + password + "."
					w.Header().Set("Content-Type", mediaType)
					w.WriteHeader(http.StatusForbidden)
					if mediaType == "text/plain" {
						fmt.Fprint(w, message)
					} else {
						_ = encoderFor(mediaType).Encode(forbidden(message), w)
					}
				})
				err := failureOf(t.Context(), s.connect(t, config, Policy{}))
				g.Expect(err).To(Satisfy(apierrors.IsForbidden))
				g.Expect(err).To(MatchError(MatchRegexp(`^refused (Bearer|Basic) \*+\.$`)))
			})
		}
	}
}

func TestAWatchIsBoundedByEventAndNotInSum(t *testing.T) {
	for _, mediaType := range mediaTypes {
		t.Run(mediaType, func(t *testing.T) {
			g := NewWithT(t)
			large := watch.Event{Type: watch.Added, Object: configMap(strings.Repeat("x", maxReplyBytes/3))}
			tooLarge := watch.Event{Type: watch.Added, Object: configMap(strings.Repeat("x", 2*maxReplyBytes))}
			events := watchAll(t, mediaType, large, large, large, large, tooLarge, large)
			g.Expect(len(events)).To(Equal(5))
			g.Expect(events[3].Type).To(Equal(watch.Added))
			g.Expect(apierrors.FromObject(events[4].Object)).To(MatchError(ContainSubstring(ErrReplyTooLarge.Error())))
		})
	}
}

func TestAWatchHasOnlyItsErrorsScrubbed(t *testing.T) {
	for _, mediaType := range mediaTypes {
		t.Run(mediaType, func(t *testing.T) {
			g := NewWithT(t)
			events := watchAll(t, mediaType,
				watch.Event{Type: watch.Added, Object: configMap(credential)},
				watch.Event{Type: watch.Error, Object: forbidden("refused " + credential)})
			g.Expect(events).To(HaveLen(2))
			g.Expect(events[0].Object).To(HaveField("Data", HaveKeyWithValue("key", credential)))
			g.Expect(apierrors.FromObject(events[1].Object)).To(failWithoutLeak("refused ***"))
		})
	}
}

// watchAll serves the events as the API server would, and returns what client-go makes of them.
func watchAll(t *testing.T, mediaType string, sent ...watch.Event) []watch.Event {
	g := NewWithT(t)
	var stream bytes.Buffer
	info, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), mediaType)
	frames := streaming.NewEncoder(info.StreamSerializer.NewFrameWriter(&stream), info.StreamSerializer.Serializer)
	for _, event := range sent {
		g.Expect(restwatch.NewEncoder(frames, encoderFor(mediaType)).Encode(&event)).To(Succeed())
	}
	s := startServer(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", mediaType+";stream=watch")
		_, _ = io.Copy(w, &stream)
	})

	config := rest.CopyConfig(s.connect(t, clusterConfig{BearerToken: credential}, Policy{}).Config)
	config.ContentType = mediaType
	watcher, err := corev1client.NewForConfigOrDie(config).ConfigMaps("").Watch(t.Context(), metav1.ListOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	var received []watch.Event
	for event := range watcher.ResultChan() {
		received = append(received, event)
	}
	return received
}

func encoderFor(mediaType string) runtime.Encoder {
	info, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), mediaType)
	return scheme.Codecs.EncoderForVersion(info.Serializer, corev1.SchemeGroupVersion)
}

func configMap(value string) *corev1.ConfigMap {
	return &corev1.ConfigMap{Data: map[string]string{"key": value}}
}

func forbidden(message string) *metav1.Status {
	return &metav1.Status{Status: metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: message}
}
