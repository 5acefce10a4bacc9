package testcluster

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

// Names in the audit log.
const (
	// BerthUser is the controller on its own cluster.
	BerthUser = "system:serviceaccount:berth-system:berth"
	// HubUser is the identity that InstallSpoke returns.
	HubUser = "system:serviceaccount:berth-system:berth-hub"
)

const (
	auditPolicyFile = "audit-policy.yaml"
	auditPolicy     = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived, ResponseStarted, Panic]
rules:
- {level: None, userGroups: ["system:serviceaccounts:kube-system"]}
- {level: Metadata, userGroups: ["system:serviceaccounts"]}
`
)

// Request is one request that the API server has finished answering.
type Request struct {
	// Time is when the request arrived.
	Time        time.Time
	User        string
	UserAgent   string
	Verb        string
	Group       string
	Resource    string
	Subresource string
	Namespace   string
	Name        string
	URI         string
	Code        int
	// DryRun is read from the URI. It misses a dry-run delete that says so only in its body.
	DryRun bool
}

// WritesConditions tells such a patch of an Application from one of its finalizers.
func (r Request) WritesConditions() bool {
	return strings.Contains(r.URI, "fieldManager=berth-conditions")
}

// IsWrite tells whether the request tried to change something, with or without success. Dry runs
// and token or access reviews store nothing, so they do not count.
func (r Request) IsWrite() bool {
	if r.DryRun || r.Group == "authentication.k8s.io" || r.Group == "authorization.k8s.io" {
		return false
	}
	return slices.Contains([]string{"create", "update", "patch", "delete", "deletecollection"}, r.Verb)
}

// Audit returns the requests of ServiceAccounts outside kube-system, in the order they finished;
// a later call only adds to the end. A request is logged just after its effect can be seen, and a
// watch when it ends.
func (c *Cluster) Audit() ([]Request, error) {
	return c.audit.read()
}

// auditLog remembers how far it has read, since callers poll a file that grows large.
type auditLog struct {
	path string

	mu       sync.Mutex
	offset   int64
	requests []Request
	since    time.Time
}

// skipUntil leaves out the requests that arrived earlier, even those that are logged later.
func (l *auditLog) skipUntil(since time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.requests, l.since = nil, since
}

func (l *auditLog) read() ([]Request, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	file, err := os.Open(l.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if _, err := file.Seek(l.offset, io.SeekStart); err != nil {
		return nil, err
	}
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			// A line without its end is still being written; the next call gets it.
			return slices.Clone(l.requests), nil
		}
		if err != nil {
			return nil, err
		}
		request, err := parseAuditEvent(line)
		if err != nil {
			return nil, fmt.Errorf("read %s at byte %d: %w", l.path, l.offset, err)
		}
		if !request.Time.Before(l.since) {
			l.requests = append(l.requests, request)
		}
		l.offset += int64(len(line))
	}
}

func parseAuditEvent(line []byte) (Request, error) {
	var event struct {
		RequestReceivedTimestamp    time.Time
		RequestURI, Verb, UserAgent string
		User                        struct{ Username string }
		ObjectRef                   struct{ APIGroup, Resource, Subresource, Namespace, Name string }
		ResponseStatus              struct{ Code int }
	}
	if err := json.Unmarshal(line, &event); err != nil {
		return Request{}, err
	}
	uri, err := url.ParseRequestURI(event.RequestURI)
	if err != nil {
		return Request{}, err
	}
	return Request{
		Time:        event.RequestReceivedTimestamp,
		User:        event.User.Username,
		UserAgent:   event.UserAgent,
		Verb:        event.Verb,
		Group:       event.ObjectRef.APIGroup,
		Resource:    event.ObjectRef.Resource,
		Subresource: event.ObjectRef.Subresource,
		Namespace:   event.ObjectRef.Namespace,
		Name:        event.ObjectRef.Name,
		URI:         event.RequestURI,
		Code:        event.ResponseStatus.Code,
		DryRun:      uri.Query().Has("dryRun"),
	}, nil
}
