package breaker_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hotset/hotset/cache/redis/internal/breaker"
)

var errDown = errors.New("down")

type server struct {
	*breaker.Breaker
	down    atomic.Bool
	changes atomic.Int64
}

func run(t *testing.T, story func(*testing.T, *server)) {
	synctest.Test(t, func(t *testing.T) {
		s := new(server)
		s.Breaker = breaker.New(func(error) { s.changes.Add(1) })
		go s.Run(t.Context(), func(context.Context) error {
			if s.down.Load() {
				return errDown
			}
			return nil
		})
		story(t, s)
	})
}

func TestRareFailuresOfAHealthyServerChangeNothing(t *testing.T) {
	run(t, func(t *testing.T, s *server) {
		for range 100 {
			s.Fail(errDown)
			time.Sleep(time.Second / 2)
		}
		assert.Zero(t, s.changes.Load())
	})
}

func TestAnOutageOpensAtItsFirstFailureAndClosesByItself(t *testing.T) {
	run(t, func(t *testing.T, s *server) {
		s.down.Store(true)
		s.Fail(errDown)
		synctest.Wait()
		assert.ErrorIs(t, s.Err(), errDown)
		time.Sleep(time.Hour)
		s.down.Store(false)
		time.Sleep(time.Second / 2)
		assert.NoError(t, s.Err())
		assert.EqualValues(t, 2, s.changes.Load())
	})
}

func TestAServerThatPassesOnlyTheProbeIsSeldomTried(t *testing.T) {
	run(t, func(t *testing.T, s *server) {
		failed := 0
		for range 6000 {
			if time.Sleep(10 * time.Millisecond); s.Err() == nil {
				s.Fail(errDown)
				failed++
			}
		}
		assert.Less(t, failed, 100)
		assert.Less(t, s.changes.Load(), int64(30))
	})
}
