package front

import (
	"io"
	"net"
	"sync"
	"time"

	"workaholic/front/internal/auth"
)

const (
	bodyStallTimeout   = 10 * time.Second
	streamStallTimeout = writeStallTimeout // for a body without a deadline
)

// While other requests wait for its budget, an unverified body must have arrived at minBodyBytesPerSecond
// since the end of the grace period, or at the rate that fills its reservation in maxContendedReadSeconds if
// that is higher. So it releases its reservation within a waiter's timeout.
const (
	minBodyBytesPerSecond   = 2 << 20
	maxContendedReadSeconds = 4
	bodyRateGracePeriod     = 500 * time.Millisecond
	bodyRateCheckInterval   = 100 * time.Millisecond
)

// bodyReader fails a read after bodyStallTimeout, so that a stalled sender loses its reservation.
type bodyReader struct {
	stream io.Reader
	conn   net.Conn

	mutex     sync.Mutex
	deadline  time.Time // for the whole body; zero if there is none
	byteCount int
}

func newBodyReader(r auth.Request) *bodyReader {
	return &bodyReader{stream: r.Ctx.Request().BodyStream(), conn: r.Context().Conn(), deadline: time.Now().Add(readTimeout)}
}

// removeDeadline lets the rest of the body take any time, unless it stalls for streamStallTimeout.
func (r *bodyReader) removeDeadline() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.deadline = time.Time{}
}

func (r *bodyReader) Read(p []byte) (int, error) {
	r.mutex.Lock()
	timeout := streamStallTimeout
	if !r.deadline.IsZero() {
		timeout = min(bodyStallTimeout, time.Until(r.deadline))
	}
	err := r.conn.SetReadDeadline(time.Now().Add(timeout))
	r.mutex.Unlock()
	if err != nil {
		return 0, err
	}
	count, err := r.stream.Read(p)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.byteCount += count
	return count, err
}

// enforceMinRate makes the reads time out once the body is behind the minimum rate for reservedBytes while
// hasWaiters returns true. After stop has returned, it no longer uses the connection.
func (r *bodyReader) enforceMinRate(reservedBytes int, hasWaiters func() bool) (stop func()) {
	bytesPerSecond := float64(max(minBodyBytesPerSecond, reservedBytes/maxContendedReadSeconds))
	gracePeriodEnd := time.Now().Add(bodyRateGracePeriod)
	done := make(chan struct{})
	go func() {
		ticks := time.Tick(bodyRateCheckInterval)
		for {
			select {
			case <-done:
				return
			case <-ticks:
				if hasWaiters() {
					r.expireIfBelow(int(time.Since(gracePeriodEnd).Seconds() * bytesPerSecond))
				}
			}
		}
	}()
	return func() { done <- struct{}{} }
}

// expireIfBelow fails the current read and all later ones if fewer than minByteCount bytes have been read.
func (r *bodyReader) expireIfBelow(minByteCount int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.byteCount < minByteCount {
		r.deadline = time.Now()
		_ = r.conn.SetReadDeadline(r.deadline) // it fails only on a closed connection, whose read fails too
	}
}
