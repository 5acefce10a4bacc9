package seeding

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/berth-dev/berth/internal/rule"
)

const (
	// Up to smallWriteBytes, the number of workers is limit enough.
	smallWriteBytes = 32 << 10
	// largeWriteBytes is how much data the larger writes may have in flight. Each holds about five times its size.
	largeWriteBytes = 3 << 20
)

// largeWrites bounds the copies in flight by their size.
type largeWrites struct {
	bytes *semaphore.Weighted
}

func newLargeWrites() largeWrites { return largeWrites{bytes: semaphore.NewWeighted(largeWriteBytes)} }

// reserve waits until a write of some content, which may be nil, fits in. It gives up
// after a second, so that large copies which hang do not keep every worker waiting.
func (l largeWrites) reserve(ctx context.Context, content *rule.Content) (release func(), hasRoom bool) {
	var size int64
	if content != nil {
		for _, value := range content.Data {
			size += int64(len(value))
		}
	}
	if size <= smallWriteBytes {
		return func() {}, true
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	return func() { l.bytes.Release(size) }, l.bytes.Acquire(ctx, size) == nil
}
