package sizing

import "github.com/hotset/hotset/policy"

// link chains an item into a bucket of the index, or into its free list. Items are numbered from 1.
type link struct {
	key        uint32 // the top half of the hash
	self, next uint16
}

type item = policy.Item[link]

// index finds a miniature's items. Unlike a map it has a known size, and never allocates.
type index struct {
	items   []item
	buckets []uint16
	free    uint16
}

func newIndex(items int) index {
	x := index{items: make([]item, items), buckets: make([]uint16, 2*items)}
	for i := range x.items {
		x.items[i].Value = link{self: uint16(i + 1), next: x.free}
		x.free = uint16(i + 1)
	}
	return x
}

func (x *index) bucket(key uint32) *uint16 { return &x.buckets[reduce(uint64(key), len(x.buckets))] }

func (x *index) find(hash uint64) *item {
	key := uint32(hash >> 32)
	for n := *x.bucket(key); n != 0; n = x.items[n-1].Value.next {
		if it := &x.items[n-1]; it.Value.key == key {
			return it
		}
	}
	return nil
}

// add returns a blank item for a key that has none, or nil if all are in use.
func (x *index) add(hash uint64) *item {
	if x.free == 0 {
		return nil
	}
	n, key := x.free, uint32(hash>>32)
	it, head := &x.items[n-1], x.bucket(key)
	x.free = it.Value.next
	*it = item{Value: link{key: key, self: n, next: *head}}
	*head = n
	return it
}

func (x *index) remove(it *item) {
	from := x.bucket(it.Value.key)
	for *from != it.Value.self {
		from = &x.items[*from-1].Value.next
	}
	*from = it.Value.next
	it.Value.next, x.free = x.free, it.Value.self
}
