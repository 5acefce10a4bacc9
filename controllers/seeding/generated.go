package seeding

import (
	"bytes"
	"context"
	"crypto/rand"
	"math/big"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/seed"
)

// writeGenerated creates a generated Secret, or gives one its marks and the keys that it lacks. All of its values go in
// one write, so a crash cannot part a password from what is derived from it.
func (w copyWriter) writeGenerated(ctx context.Context, secret *corev1.Secret) error {
	generation := w.Content.Generate
	derivedKeys := ""
	if seed.IsCopy(&secret.ObjectMeta) {
		derivedKeys = secret.Annotations[v1alpha1.AnnotationDerivedKeys]
	}
	update, err := generation.Update(secret.Data, derivedKeys, func() []byte { return randomValue(generation.Length) })
	if err != nil {
		return err
	}
	secret.Data = update.Data
	kube.SetMeta(secret, &w.Copy.ObjectMeta)
	seed.SetDerivedKeys(&secret.ObjectMeta, update.DerivedKeys)
	if secret.UID == "" {
		return w.check(secret, w.client.Create(ctx, secret))
	}
	return w.check(secret, w.client.Update(ctx, secret))
}

// randomValue has an upper-case letter, a lower-case letter and a digit, since some databases insist on that.
func randomValue(length int) []byte {
	classes := []string{"ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz", "0123456789"}
	alphabet, value := strings.Join(classes, ""), make([]byte, length)
	// Drawing the whole value again keeps every valid one equally likely.
	for slices.ContainsFunc(classes, func(class string) bool { return !bytes.ContainsAny(value, class) }) {
		for i := range value {
			// crypto/rand's own Reader does not fail.
			index, _ := rand.Int(rand.Reader, big.NewInt(int64(len(alphabet))))
			value[i] = alphabet[index.Int64()]
		}
	}
	return value
}
