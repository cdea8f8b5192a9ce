// Package purgelog carries purges between nodes, and tells whether a shared entry has been purged.
//
// The log is one Redis stream. Every node reads all of it, applies what is new to its own memory
// and disk, and keeps an index of it. A shared entry is stamped with a [Position], which says: no
// purge up to here applies to this entry. A reader checks the purges after the stamp against its
// index, and treats a stamp that it cannot place as a miss.
//
// The one hard race is a fill on node A against a purge P from node B. A reads the position that it
// has fully applied, then asks whether the entry is still valid, then writes. If A had applied P by
// then, either the entry is no longer valid, or the origin was asked after P. If it had not, the
// stamp is before P, and whoever finds the entry has P in its index, or has yet to apply P to its
// memory. Nothing depends on the order in which Redis sees the write and the purge, so the two may
// be on different servers, and a replica that brings a deleted entry back does no harm.
package purgelog

import (
	"fmt"
	"strconv"
	"strings"
)

// Position is the end of one purge in the log. The zero Position is none.
type Position struct {
	Epoch  uint64 // when the log was begun, in microseconds by Redis's clock
	Offset uint64 // grows by the size of each purge
	// Mark is random. After a failover to a replica that lagged, the same offset can be reached by
	// other purges, but not with the same mark.
	Mark uint64
}

// id is the purge's ID in the stream.
func (p Position) id() string {
	return fmt.Sprintf("%d-%d", p.Epoch, p.Offset)
}

func (p Position) String() string {
	return fmt.Sprintf("%d-%d-%d", p.Epoch, p.Offset, p.Mark)
}

// ParsePosition undoes [Position.String]. It returns the zero Position for anything else.
func ParsePosition(text string) Position {
	var numbers [3]uint64
	parts := strings.Split(text, "-")
	if len(parts) != len(numbers) {
		return Position{}
	}
	for i, part := range parts {
		var err error
		if numbers[i], err = strconv.ParseUint(part, 10, 64); err != nil {
			return Position{}
		}
	}
	return Position{numbers[0], numbers[1], numbers[2]}
}

// Reaches reports whether p is in the same log as other, and not before it.
func (p Position) Reaches(other Position) bool {
	return p.Epoch == other.Epoch && p.Offset >= other.Offset
}
