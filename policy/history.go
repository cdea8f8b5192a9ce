package policy

// departure says how an item left the cache.
type departure uint8

const (
	removed  departure = iota // by the caller
	rejected                  // before it reached main
	evicted                   // from main
	departureCount
)

// memory is what history knows of a key.
type memory struct {
	how      departure
	visits   uint8 // up to maxRecordedVisits
	repeated bool
	since    float64 // how much has left the same way after it, in capacities
}

// record is a memory in one word, under the top 42 bits of the key's hash. Zero
// is an empty place.
type record uint64

const (
	stampBits        = 15
	stampMask        = 1<<stampBits - 1
	repeatedBit      = 1 << stampBits
	departureShift   = stampBits + 1
	visitsShift      = departureShift + 2
	fingerprintShift = visitsShift + 4

	maxRecordedVisits = 15

	// stampsPerCapacity is the stamps' resolution. They wrap after 256
	// capacities, which at worst misleads one step of the window's target.
	stampsPerCapacity = 128
)

func (r record) matches(hash uint64) bool {
	return r != 0 && uint64(r)>>fingerprintShift == hash>>fingerprintShift
}

const (
	ways        = 8
	bucketBytes = ways * 8
)

// bucket is one cache line of records, the newest first.
type bucket [ways]record

// history remembers keys that have left the cache. Unlike the doorkeeper's
// answer, a match is proof of an earlier request: a new key finds one about
// twice in 10^12 tries.
type history struct {
	buckets []bucket                // a power of two of them
	gone    [departureCount]float64 // how much has left each way, in capacities
}

// bucket mixes the hash again, so that keys in one bucket share no fingerprint
// bits however large the table is.
func (h *history) bucket(hash uint64) *bucket {
	return &h.buckets[(hash*0x9e3779b97f4a7c15)>>32&uint64(len(h.buckets)-1)]
}

func (h *history) stamp(how departure) record {
	return record(uint64(h.gone[how]*stampsPerCapacity) & stampMask)
}

// remember notes the departure of an item that took this share of the capacity.
func (h *history) remember(hash uint64, m memory, share float64) {
	h.gone[m.how] += share
	r := record(hash>>fingerprintShift<<fingerprintShift) |
		record(min(m.visits, maxRecordedVisits))<<visitsShift |
		record(m.how)<<departureShift |
		h.stamp(m.how)
	if m.repeated {
		r |= repeatedBit
	}
	b := h.bucket(hash)
	copy(b[1:], b[:b.spare()])
	b[0] = r
}

// spare picks the place to give up. Keys seen once may take half of a bucket
// from keys that repeated, and no more, so that a crawl erases only half.
func (b *bucket) spare() int {
	if b[ways-1] == 0 {
		return ways - 1
	}
	once, oldest := 0, 0
	for i, r := range b {
		if r&repeatedBit == 0 {
			once, oldest = once+1, i
		}
	}
	if once >= ways/2 {
		return oldest
	}
	return ways - 1
}

// recall looks up a key that is arriving, and forgets it.
func (h *history) recall(hash uint64) (m memory, found bool) {
	b := h.bucket(hash)
	for i, r := range b {
		if r.matches(hash) {
			copy(b[i:], b[i+1:])
			b[ways-1] = 0
			return h.decode(r), true
		}
	}
	return memory{}, false
}

func (h *history) decode(r record) memory {
	how := departure(r >> departureShift & 3)
	return memory{
		how:      how,
		visits:   uint8(r >> visitsShift & maxRecordedVisits),
		repeated: r&repeatedBit != 0,
		since:    float64((h.stamp(how)-r)&stampMask) / stampsPerCapacity,
	}
}

// resize repeats the table to grow it, which loses nothing: the copies in the
// wrong buckets match no key, and give way in their turn. Shrinking keeps the
// first buckets.
func (h *history) resize(n int) {
	buckets := make([]bucket, n)
	for i := 0; i < n && len(h.buckets) > 0; i += len(h.buckets) {
		copy(buckets[i:], h.buckets)
	}
	h.buckets = buckets
}
