package index

import (
	"time"

	"github.com/hotset/hotset/cache/disk/internal/format"
	"github.com/hotset/hotset/internal/purge"
	"github.com/hotset/hotset/internal/store"
	"github.com/hotset/hotset/internal/tier"
)

// Begin asks the policy for room, before anything is written. It returns nil if there is none, or
// if the variant has a draft already or a later version.
func (x *Index) Begin(e *store.Entry, offset, length int64, cost time.Duration) *File {
	f := newFile(format.NameOf(e.Key), e)
	f.Offset, f.charge = int32(offset), chargeFor(offset+length)

	x.mu.Lock()
	defer x.mu.Unlock()
	s := x.slotOf(e)
	if s != nil && (s.draft != nil || s.current.sent > e.Sent) || length > x.capacity() || f.charge > x.capacity() {
		return nil
	}
	known := s != nil
	if !known {
		if s = x.newSlot(e); s == nil {
			return nil
		}
	}
	f.Name.Serial, f.slot, s.draft = x.nextSerial(), s, f
	x.used += f.charge
	if known {
		x.policy.Access(&s.item) // the key was requested again
		x.fit(s)
	} else {
		x.offer(s, cost)
	}
	if f.state != drafted {
		return nil
	}
	return f
}

// fit reweighs a slot whose draft has grown. The current version goes if the two cannot both stay.
func (x *Index) fit(s *slot) {
	if s.current != nil && s.weight() > x.config.Capacity {
		x.retire(s.current)
	}
	x.reweigh(s)
}

func (x *Index) capacity() int64 {
	return x.config.Capacity * unit
}

func (x *Index) nextSerial() uint64 {
	x.serial++
	return x.serial
}

// Grow makes sure that a draft has paid for a body of this length, and reports whether it is still
// wanted. Growth wins no duel, so it stops at half of the capacity.
func (x *Index) Grow(f *File, length int64) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	if charge := chargeFor(int64(f.Offset) + length); f.state == drafted && charge > f.charge {
		if charge > x.capacity()/2 {
			return false
		}
		x.used += charge - f.charge
		f.charge = charge
		x.fit(f.slot)
	}
	return f.state == drafted
}

// Heat returns the heat of a file's variant.
func (x *Index) Heat(f *File) uint8 {
	x.mu.Lock()
	defer x.mu.Unlock()
	return f.slot.heat
}

// Seal reports whether a complete draft may be renamed. If so, [Index.Publish] must follow.
func (x *Index) Seal(f *File, length int64, e *store.Entry, valid tier.Valid) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	if f.state != drafted || !valid() || f.traits() != purge.TraitsOf(&e.Response) ||
		f.slot.current != nil && f.slot.current.sent > e.Sent {
		return false
	}
	f.Length, f.state = length, sealed
	f.Verified.Store(true)
	f.date(e)
	x.label(f)
	return true
}

// Publish ends the renaming of a file, and reports whether it is live.
func (x *Index) Publish(f *File, renamed bool) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !renamed {
		x.drop(f)
	}
	if f.state == withdrawn {
		x.chores.withdrawn--
		x.doom(f)
		return false
	}
	s := f.slot
	s.draft = nil
	x.enliven(s, f)
	x.reweigh(s)
	return f.state == live
}

// CanRenew reports whether a file's place in the index suits an entry.
func (f *File) CanRenew(old, fresh *store.Entry) bool {
	return old.Variant() == fresh.Variant() && f.traits() == purge.TraitsOf(&fresh.Response)
}

// Renew gives a file the dates of fresh, and reports whether its head is to be rewritten.
func (x *Index) Renew(f *File, old, fresh *store.Entry, valid tier.Valid) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	if f.state != live || f.sent != old.Sent || !valid() {
		return false
	}
	f.date(fresh)
	x.earliest = min(x.earliest, f.deadline)
	return true
}
