package kube

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"strconv"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// replyOf stands for the connection, and answers with so many bytes.
type replyOf int

func (size replyOf) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{Body: io.NopCloser(bytes.NewReader(make([]byte, size)))}, nil
}

func TestAListIsReadWholeInPagesOfBoundedSize(t *testing.T) {
	const small, large, huge = 100, 1000 << 10, maxPageBytes + 1
	for name, c := range map[string]struct {
		sizes       []int
		maxRequests int
	}{
		"small objects":             {slices.Repeat([]int{small}, 5000), 1},
		"large objects":             {slices.Repeat([]int{large}, 20), 15},
		"large ones behind small":   {slices.Concat(slices.Repeat([]int{small}, 500), slices.Repeat([]int{large}, 10)), 30},
		"one object past any bound": {[]int{small, huge, small}, 12},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			var got []int
			requests := 0
			g.Expect(ReadPages(t.Context(), true, func(ctx context.Context, options metav1.ListOptions) (string, error) {
				requests++
				first, _ := strconv.Atoi(options.Continue)
				page, next := c.sizes[first:], ""
				if limit := int(options.Limit); limit > 0 && limit < len(page) {
					page, next = page[:limit], strconv.Itoa(first+limit)
				}
				size := 0
				for _, objectSize := range page {
					size += objectSize
				}
				reply, _ := meteredTransport{next: replyOf(size)}.RoundTrip(new(http.Request).WithContext(ctx))
				defer reply.Body.Close()
				read, err := io.Copy(io.Discard, reply.Body)
				g.Expect(read <= maxPageBytes || len(page) == 1).To(BeTrue(), "%d bytes were read", read)
				if err == nil {
					got = append(got, page...)
				}
				return next, err
			})).To(Succeed())
			g.Expect(got).To(Equal(c.sizes))
			g.Expect(requests).To(BeNumerically("<=", c.maxRequests))
		})
	}
}
