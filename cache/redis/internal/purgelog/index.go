package purgelog

import (
	"cmp"
	"slices"
	"time"

	"github.com/hotset/hotset/internal/purge"
	"github.com/hotset/hotset/internal/store"
)

// Verdict is what purges have done to an entry. A greater one overrides a lesser.
type Verdict int

// The verdicts.
const (
	Intact  Verdict = iota
	Expired         // by a soft purge; the entry has been made stale
	Unknown         // the stamp is from another log, or older than what is left of this one
	Purged
)

// index holds a run of purges. Checking an entry costs a map look-up for its URL and each of its
// tags, however many purges name URLs and tags. Only the others are tried one by one.
type index struct {
	steps   []step            // by offset
	named   map[name][]uint64 // the offsets of the purges that use a name, ascending
	general []general         // by offset
}

type step struct {
	offset, mark uint64
	at           int64 // when it was ordered, in Unix nanoseconds
	names        []name
}

type general struct {
	offset uint64
	filter *purge.Filter
}

// name stands for a URL or a tag, together with how it was purged. A collision purges too much.
type name store.Label

func nameOf(label store.Label, within string, soft bool) name {
	if within != "" {
		label ^= store.DecodedURLLabel(within, "")
	}
	if soft {
		label = ^label
	}
	return name(label)
}

func (x *index) add(offset, mark uint64, at int64, f *purge.Filter) {
	s := step{offset: offset, mark: mark, at: at}
	labels, indexed := f.Labels()
	if !indexed {
		x.general = append(x.general, general{offset, f})
	}
	if x.named == nil {
		x.named = map[name][]uint64{}
	}
	for _, label := range labels {
		n := nameOf(label, f.Within, f.Soft)
		s.names, x.named[n] = append(s.names, n), append(x.named[n], offset)
	}
	x.steps = append(x.steps, s)
}

// shift forgets the oldest purge, and returns it.
func (x *index) shift() step {
	s := x.steps[0]
	x.steps[0], x.steps = step{}, x.steps[1:]
	for _, n := range s.names {
		if rest := x.named[n][1:]; len(rest) > 0 {
			x.named[n] = rest
		} else {
			delete(x.named, n)
		}
	}
	if len(x.general) > 0 && x.general[0].offset == s.offset {
		x.general[0], x.general = general{}, x.general[1:]
	}
	return s
}

func (x *index) step(offset uint64) (step, bool) {
	i, found := slices.BinarySearchFunc(x.steps, offset, func(s step, offset uint64) int { return cmp.Compare(s.offset, offset) })
	if !found {
		return step{}, false
	}
	return x.steps[i], true
}

// check applies the purges after an offset to an entry that is in no store.
func (x *index) check(e *store.Entry, after uint64, now time.Time) Verdict {
	if len(x.steps) == 0 || x.steps[len(x.steps)-1].offset <= after {
		return Intact
	}
	verdict := Intact
	for offset, soft := range x.matches(e, after) {
		if !soft {
			return Purged
		}
		// The stale windows run from the purge. A node whose clock is ahead must not put it off.
		s, _ := x.step(offset)
		e.Expire(time.Unix(0, min(s.at, now.UnixNano())))
		verdict = Expired
	}
	return verdict
}

// matches yields purges after an offset that match an entry, and whether each is soft. Of those that
// share a name it yields the first.
func (x *index) matches(e *store.Entry, after uint64) func(yield func(uint64, bool) bool) {
	labels := []store.Label{store.URLLabel(e.Key.Host, e.Key.Target)}
	for tag := range e.Tags.All() {
		labels = append(labels, store.TagLabel(tag))
	}
	return func(yield func(uint64, bool) bool) {
		for _, label := range labels {
			for _, soft := range [...]bool{false, true} {
				for _, within := range [...]string{"", e.Key.Host} {
					offsets := x.named[nameOf(label, within, soft)]
					if i, _ := slices.BinarySearch(offsets, after+1); i < len(offsets) && !yield(offsets[i], soft) {
						return
					}
				}
			}
		}
		for _, g := range slices.Backward(x.general) {
			if g.offset <= after || g.filter.MatchesEntry(e) && !yield(g.offset, g.filter.Soft) {
				return
			}
		}
	}
}
