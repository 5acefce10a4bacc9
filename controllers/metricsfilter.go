package controllers

import (
	"net/http"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// metricsFilter is controller-runtime's check of who asks for /metrics. That answers
// 500 to a token which the cluster does not know, where the API server answers 401.
// A scraper with an expired token must not look like a broken Berth, so it gets the 401.
func metricsFilter(config *rest.Config, httpClient *http.Client) (server.Filter, error) {
	filter, err := filters.WithAuthenticationAndAuthorization(config, httpClient)
	if err != nil {
		return nil, err
	}
	return func(log logr.Logger, metrics http.Handler) (http.Handler, error) {
		filtered, err := filter(log, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if admitted, ok := w.(refusalWriter); ok {
				w = admitted.ResponseWriter
			}
			metrics.ServeHTTP(w, request)
		}))
		return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			filtered.ServeHTTP(refusalWriter{w}, request)
		}), err
	}, nil
}

// refusalWriter carries the filter's own answers.
type refusalWriter struct {
	http.ResponseWriter
}

func (w refusalWriter) WriteHeader(code int) {
	if code == http.StatusInternalServerError {
		code = http.StatusUnauthorized
	}
	w.ResponseWriter.WriteHeader(code)
}
