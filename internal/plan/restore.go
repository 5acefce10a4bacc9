package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/record"
)

// A backup restores a Namespace before its Secrets, and passes over a Secret that exists by then. If Berth
// generated a password in between, the restored database would never get the one that it knows.

const earlierRecordSign = "it came with the " + v1alpha1.AnnotationRecord + " of an earlier Namespace"

// restoreSign says what shows that a Namespace was made from a backup or an export, or is empty.
func (n *Namespace) restoreSign(object *corev1.Namespace) string {
	isVelero := func(entry metav1.ManagedFieldsEntry) bool { return strings.HasPrefix(entry.Manager, "velero") }
	switch {
	case n.Record == nil && hasRecordOfAnother(object):
		return earlierRecordSign
	// Velero labels the objects that it restores, but a Namespace that it creates for them shows only its field manager.
	case object.Labels["velero.io/restore-name"] != "" || object.Labels["velero.io/backup-name"] != "" || slices.ContainsFunc(object.ManagedFields, isVelero):
		return "Velero has written it"
	case wasAppliedFromExport(object):
		return "it was applied from an export of an earlier Namespace"
	}
	return ""
}

// hasRecordOfAnother also looks at another Berth's record, since a rebuilt hub may have a new installation ID.
func hasRecordOfAnother(object *corev1.Namespace) bool {
	text, present := object.Annotations[v1alpha1.AnnotationRecord]
	if !present {
		return false
	}
	stored, err := record.Parse(text)
	return err == nil && !stored.BelongsTo(object.UID, object.CreationTimestamp.Time)
}

// wasAppliedFromExport looks in what kubectl last applied for the fields that only an API server sets.
func wasAppliedFromExport(object *corev1.Namespace) bool {
	var applied metav1.PartialObjectMetadata
	if json.Unmarshal([]byte(object.Annotations[corev1.LastAppliedConfigAnnotation]), &applied) != nil {
		return false
	}
	if applied.UID != "" {
		return applied.UID != object.UID
	}
	return !applied.CreationTimestamp.IsZero() && applied.CreationTimestamp.Before(&object.CreationTimestamp)
}

// BackupDeadline is when a restored namespace stops waiting for its Secrets. No restart of Berth moves it.
func (in *Input) BackupDeadline() time.Time { return in.Namespace.Created.Add(in.Policy.Settle) }

// AwaitsBackup reports whether the namespace looks restored, and its Secrets may still be on their way.
func (in *Input) AwaitsBackup() bool {
	looksRestored := in.Namespace.RestoreSign != "" || in.Namespace.Record != nil && in.Namespace.Record.Restored
	return looksRestored && in.Policy.Settle > 0 && in.Now.Before(in.BackupDeadline())
}

// DescribeBackupWait says until when a missing generated Secret is not made, and why. It is empty if it is made at once.
func (in *Input) DescribeBackupWait() string {
	if !in.AwaitsBackup() {
		return ""
	}
	sign := cmp.Or(in.Namespace.RestoreSign, earlierRecordSign)
	return fmt.Sprintf("until %s, since the namespace looks restored: %s", in.BackupDeadline().UTC().Format(time.RFC3339), sign)
}
