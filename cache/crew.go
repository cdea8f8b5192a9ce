package cache

import "sync/atomic"

// maxIdleCrew is how many goroutines may wait for a fill to run.
const maxIdleCrew = 64

// crew runs fills on goroutines that have run one before. A new goroutine spends 7% of a miss in
// Caddy on growing its stack.
type crew struct {
	jobs chan *fill
	done <-chan struct{}
	idle atomic.Int32
}

// start never waits.
func (c *crew) start(f *fill) {
	select {
	case c.jobs <- f:
	default:
		go c.work(f)
	}
}

func (c *crew) work(f *fill) {
	for ; f != nil; f = c.next() {
		f.run()
	}
}

func (c *crew) next() *fill {
	defer c.idle.Add(-1)
	if c.idle.Add(1) > maxIdleCrew {
		return nil
	}
	select {
	case f := <-c.jobs:
		return f
	case <-c.done:
		return nil
	}
}
