package policy

// split divides the capacity between the window and main, in shares of it.
type split struct {
	window float64

	// loan is the part of window that was won by keys on their second request.
	// A flood can ask for any amount of that, so main takes it back sooner
	// than evict a regular.
	loan float64
}

func (p *tinyLFU[V]) windowTarget() int64 {
	return int64(p.split.window * float64(p.room(p.stats.TableBytes)))
}

func (p *tinyLFU[V]) mainTarget() int64 { return p.room(p.stats.TableBytes) - p.windowTarget() }

// mainExcess is the number of bytes by which main is over its target.
func (p *tinyLFU[V]) mainExcess() int64 { return p.mainBytes() - p.mainTarget() }

// adapt learns from a miss that a little more room would have avoided: in the
// window if the key was lately rejected, in main if it was lately evicted. The
// miss weighs what it cost.
func (p *tinyLFU[V]) adapt(it *Item[V], past memory) {
	if past.how == removed || past.since > ghostReach {
		return
	}
	step := min(windowGain*float64(p.saving(it))/float64(max(p.savings, 1)), maxWindowStep)
	if past.how == evicted {
		step = -step
	}
	s := &p.split
	share := min(max(s.window+step, minWindowShare), maxWindowShare)
	if past.how == evicted || !past.repeated {
		s.loan = max(s.loan+share-s.window, 0)
	}
	s.window = share
}

// recallLoan shrinks the window's target in place of evicting a regular from
// main, and reports whether it did.
func (p *tinyLFU[V]) recallLoan(victim *Item[V]) bool {
	s := &p.split
	if rating, _ := p.rating(victim); s.loan == 0 || rating < regularVisits {
		return false
	}
	// One byte more than the excess, so that rounding leaves none.
	back := min(s.loan, float64(p.mainExcess()+1)/float64(p.room(p.stats.TableBytes)))
	s.loan -= back
	s.window = max(s.window-back, minWindowShare)
	p.reprieve(victim)
	return true
}
