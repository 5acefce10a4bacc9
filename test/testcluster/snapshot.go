package testcluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ErrNotRestorable means that a cluster has changed in a way that Restore cannot undo.
var ErrNotRestorable = errors.New("the cluster cannot be restored")

var (
	// serverKeys are the API server's own bookkeeping, which Restore leaves alone.
	serverKeys = []string{
		"/registry/leases/kube-system/", "/registry/masterleases/", "/registry/ranges/",
		"/registry/flowschemas/", "/registry/prioritylevelconfigurations/",
	}
	// extensionKeys configure the servers, which take seconds to follow a change and give no sign
	// when they have.
	extensionKeys = []string{"/registry/apiextensions.k8s.io/", "/registry/apiregistration.k8s.io/", "/registry/validating", "/registry/mutating"}
)

// Snapshot is every object of a cluster, as etcd stores it.
type Snapshot struct {
	values map[string][]byte
}

// Snapshot records the cluster's objects for Restore.
func (c *Cluster) Snapshot(ctx context.Context) (Snapshot, error) {
	var reply struct{ Kvs []etcdEntry }
	// "0" follows "/", so the range is all that has the prefix.
	if err := c.callEtcd(ctx, "range", etcdEntry{Key: []byte("/registry/"), RangeEnd: []byte("/registry0")}, &reply); err != nil {
		return Snapshot{}, err
	}
	values := map[string][]byte{}
	for _, entry := range reply.Kvs {
		if key := string(entry.Key); !hasAnyPrefix(key, serverKeys) {
			values[key] = entry.Value
		}
	}
	return Snapshot{values: values}, nil
}

// Restore puts the objects back as they were in the snapshot, closes the proxies and has Audit
// start afresh. It writes to etcd, so no finalizer or admission policy delays it. Every client that
// writes must have stopped.
//
// It returns ErrNotRestorable if a CRD, an APIService or the admission configuration has changed,
// if a namespace stays Terminating, or if the cluster holds more than 4 MiB.
func (c *Cluster) Restore(ctx context.Context, snapshot Snapshot) error {
	c.closeProxies()
	changed, err := c.changedKeys(ctx, snapshot)
	if err != nil {
		return err
	}
	for _, key := range changed {
		if hasAnyPrefix(key, extensionKeys) {
			return fmt.Errorf("%w: %s has changed", ErrNotRestorable, key)
		}
	}
	if err := c.awaitNoTerminatingNamespace(ctx); err != nil {
		return err
	}

	// The controllers may react to a half-restored cluster, so repeat until a pass finds no change.
	const maxPasses = 20
	for range maxPasses {
		if changed, err = c.changedKeys(ctx, snapshot); err != nil {
			return err
		}
		if len(changed) == 0 {
			c.audit.skipUntil(time.Now())
			return nil
		}
		if err := c.restoreKeys(ctx, snapshot, changed); err != nil {
			return err
		}
	}
	return fmt.Errorf("%w: %s keeps changing", ErrNotRestorable, changed[0])
}

// awaitNoTerminatingNamespace keeps the namespace controller from emptying a later namespace of the same name.
func (c *Cluster) awaitNoTerminatingNamespace(ctx context.Context) error {
	// The controller starts on a namespace 5 s after its deletion.
	ctx, cancel := context.WithTimeout(ctx, 7*time.Second)
	defer cancel()
	err := c.await(ctx, "the Terminating namespaces to go", func(ctx context.Context) error {
		list, err := c.client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{FieldSelector: "status.phase=" + string(corev1.NamespaceTerminating)})
		if err == nil && len(list.Items) > 0 {
			return fmt.Errorf("namespace %s is Terminating", list.Items[0].Name)
		}
		return err
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w: %w", ErrNotRestorable, err)
	}
	return err
}

func (c *Cluster) changedKeys(ctx context.Context, snapshot Snapshot) ([]string, error) {
	current, err := c.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	all := maps.Clone(current.values)
	maps.Copy(all, snapshot.values)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(key string) bool {
		return bytes.Equal(current.values[key], snapshot.values[key])
	}), nil
}

func (c *Cluster) restoreKeys(ctx context.Context, snapshot Snapshot, keys []string) error {
	const maxOperations = 128 // etcd's limit for one transaction.
	for chunk := range slices.Chunk(keys, maxOperations) {
		var operations []map[string]etcdEntry
		for _, key := range chunk {
			operation := "request_delete_range"
			value, existed := snapshot.values[key]
			if existed {
				operation = "request_put"
			}
			operations = append(operations, map[string]etcdEntry{operation: {Key: []byte(key), Value: value}})
		}
		if err := c.callEtcd(ctx, "txn", map[string][]map[string]etcdEntry{"success": operations}, &struct{}{}); err != nil {
			return err
		}
	}
	return nil
}

// etcdEntry is a key with its value, or a range of keys, in etcd's JSON API.
type etcdEntry struct {
	Key      []byte `json:"key"`
	Value    []byte `json:"value,omitempty"`
	RangeEnd []byte `json:"range_end,omitempty"`
}

func (c *Cluster) callEtcd(ctx context.Context, method string, arguments, result any) error {
	body, err := json.Marshal(arguments)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+c.etcdAddress+"/v3/kv/"+method, bytes.NewReader(body))
	if err != nil {
		return err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	// This is how etcd says that a reply would pass 4 MiB.
	if reply.StatusCode == http.StatusTooManyRequests {
		return fmt.Errorf("%w: it holds too much", ErrNotRestorable)
	}
	if reply.StatusCode != http.StatusOK {
		message, _ := io.ReadAll(reply.Body)
		return fmt.Errorf("etcd answered a %s with %s: %s", method, reply.Status, message)
	}
	return json.NewDecoder(reply.Body).Decode(result)
}

func hasAnyPrefix(key string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}
