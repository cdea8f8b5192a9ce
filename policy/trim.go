package policy

// settle does the work that unproven arrivals may not: it holds pending duels,
// and shrinks main to its target, which gives the window its room back. Only a
// repeat may call it.
func (p *tinyLFU[V]) settle() {
	for range settleSteps {
		switch {
		case p.pending.tail != nil:
			p.duel(p.pending.tail, anyItem)
		case p.mainExcess() > 0 && p.shortfall() > 0:
			p.shrinkMain()
		default:
			return
		}
	}
}

// shrinkMain takes one step to bring main and its target together.
func (p *tinyLFU[V]) shrinkMain() {
	if victim := p.victim(anyItem); !p.recallLoan(victim) {
		p.drop(victim)
	}
}

// trim restores the byte limit after one item has arrived or grown.
//
// If that item is unproven, trimUnproven is enough, as it can take the item
// itself. It falls short only if a hit proves the item meanwhile, and that hit
// is a repeat.
func (p *tinyLFU[V]) trim(repeat bool) {
	if repeat || !p.trimUnproven(0) {
		p.trimAny()
	}
}

// trimUnproven evicts unproven items until spare bytes are free, and reports
// whether they are.
func (p *tinyLFU[V]) trimUnproven(spare int64) bool {
	for p.excess()+spare > 0 {
		switch {
		case p.bytes[untried] > 0 && (p.mainExcess() > 0 || p.window.tail == nil):
			p.dropUnproven(p.victim(unprovenOnly))
		case p.window.tail != nil:
			p.leaveWindow(p.window.tail)
		default:
			return false
		}
	}
	return true
}

// trimAny evicts items, proven or not, until the rest fit.
func (p *tinyLFU[V]) trimAny() {
	for p.excess() > 0 {
		switch {
		case p.pending.tail != nil:
			p.duel(p.pending.tail, anyItem)
		case p.mainExcess() > 0:
			p.shrinkMain()
		default:
			p.leaveWindow(p.window.tail)
		}
	}
}
