package front

import (
	"io"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"workaholic/internal/api"
)

func TestMinBodyRateAppliesOnlyWhileOthersWait(t *testing.T) {
	for name, testCase := range map[string]struct {
		bytesPerSecond int
		reservedBytes  int
		hasWaiters     bool
		expectedErr    error
	}{
		"slow without waiters":          {1000, api.MaxBodyBytes, false, nil},
		"slow with waiters":             {minBodyBytesPerSecond / 2, api.MaxBodyBytes, true, os.ErrDeadlineExceeded},
		"fast with waiters":             {minBodyBytesPerSecond, api.MaxBodyBytes, true, nil},
		"slow for the largest delivery": {minBodyBytesPerSecond, api.MaxHookBodyBytes, true, os.ErrDeadlineExceeded},
		"fast for the largest delivery": {api.MaxHookBodyBytes / maxContendedReadSeconds, api.MaxHookBodyBytes, true, nil},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const writesPerSecond, writeCount = 10, 30
				client, conn := net.Pipe()
				go func() {
					defer client.Close()
					for range writeCount {
						if _, err := client.Write(make([]byte, testCase.bytesPerSecond/writesPerSecond)); err != nil {
							return
						}
						time.Sleep(time.Second / writesPerSecond)
					}
				}()
				reader := &bodyReader{stream: conn, conn: conn, deadline: time.Now().Add(readTimeout)}
				stop := reader.enforceMinRate(testCase.reservedBytes, func() bool { return testCase.hasWaiters })
				_, err := io.Copy(io.Discard, reader)
				stop()
				require.NoError(t, conn.Close())
				time.Sleep(time.Second) // lets the sender exit
				require.ErrorIs(t, err, testCase.expectedErr)
			})
		})
	}
}
