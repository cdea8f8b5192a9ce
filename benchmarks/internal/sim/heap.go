package sim

import "github.com/hotset/hotset/benchmarks/internal/trace"

// ranked is a resident object. The lowest rank leaves first, then the lowest stamp.
type ranked struct {
	rank  float64
	stamp uint32
	id    trace.ID
}

// ranking is a heap of objects whose ranks can change. container/heap would box every entry.
type ranking struct {
	entries []ranked
	place   []uint32 // by ID: the index in entries plus 1, or 0; rankings may share it
}

func (r *ranking) has(id trace.ID) bool { return r.place[id] != 0 }

// set adds an object or changes its rank.
func (r *ranking) set(entry ranked) {
	if !r.has(entry.id) {
		r.entries = append(r.entries, entry)
		r.place[entry.id] = uint32(len(r.entries))
	}
	i := int(r.place[entry.id]) - 1
	r.entries[i] = entry
	r.fix(i)
}

func (r *ranking) remove(id trace.ID) {
	i, last := int(r.place[id])-1, len(r.entries)-1
	r.swap(i, last)
	r.entries, r.place[id] = r.entries[:last], 0
	if i < last {
		r.fix(i)
	}
}

func (r *ranking) swap(i, j int) {
	r.entries[i], r.entries[j] = r.entries[j], r.entries[i]
	r.place[r.entries[i].id], r.place[r.entries[j].id] = uint32(i+1), uint32(j+1)
}

func (r *ranking) less(i, j int) bool {
	a, b := r.entries[i], r.entries[j]
	return a.rank < b.rank || a.rank == b.rank && a.stamp < b.stamp
}

// fix moves entry i up or down to its place.
func (r *ranking) fix(i int) {
	for ; i > 0 && r.less(i, (i-1)/2); i = (i - 1) / 2 {
		r.swap(i, (i-1)/2)
	}
	for child := 2*i + 1; child < len(r.entries); i, child = child, 2*child+1 {
		if child+1 < len(r.entries) && r.less(child+1, child) {
			child++
		}
		if !r.less(child, i) {
			return
		}
		r.swap(i, child)
	}
}
