// Package clock is the time by which entries age.
//
// Tests that use real sockets cannot run under testing/synctest, so they move this clock instead.
package clock

import (
	"sync/atomic"
	"time"
)

var offset atomic.Int64

// Now returns the wall time, plus whatever was passed to [Advance].
func Now() time.Time {
	return time.Now().Add(time.Duration(offset.Load()))
}

// Advance moves the clock of every cache in the process. Timers are not affected.
func Advance(d time.Duration) {
	offset.Add(int64(d))
}
