package namespace

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/berth-dev/berth/internal/rule"
)

const (
	// Up to smallWriteBytes, the number of workers is limit enough.
	smallWriteBytes = 32 << 10
	// largeWriteBytes is how much data the larger writes may have in flight. Each holds about five times its size.
	largeWriteBytes = 3 << 20
)

// largeWrites bounds the copies in flight by their size. Bulk work has a share
// of its own, so that a new preview does not wait behind a whole rotation.
type largeWrites struct {
	bulk, prompt *semaphore.Weighted
}

func newLargeWrites() largeWrites {
	return largeWrites{bulk: semaphore.NewWeighted(largeWriteBytes), prompt: semaphore.NewWeighted(largeWriteBytes)}
}

// reserve waits until a write of some content, which may be nil, fits in.
func (l largeWrites) reserve(ctx context.Context, content *rule.Content, isBulk bool) (release func(), err error) {
	var size int64
	if content != nil {
		for _, value := range content.Data {
			size += int64(len(value))
		}
	}
	if size <= smallWriteBytes {
		return func() {}, nil
	}
	share := l.prompt
	if isBulk {
		share = l.bulk
	}
	return func() { share.Release(size) }, share.Acquire(ctx, size)
}
