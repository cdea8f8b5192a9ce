package field

import (
	"encoding/binary"
	"iter"
	"net/http"
	"strings"
)

// Packed is an immutable header in one string: nothing for the collector to scan, and nothing that
// a handler can edit. The zero value is an empty header.
//
// It holds the total number of values, then for each field its name, its number of values and the
// values. Numbers are uvarints and strings are preceded by their length. A field may have no
// values, which is how net/http is told not to generate one.
type Packed string

// Pack packs the fields of h for which keep returns true, or all of them if keep is nil.
func Pack(h http.Header, keep func(name string) bool) Packed {
	var scratch [1024]byte
	fields, total := scratch[:0], 0
	for name, values := range h {
		if keep != nil && !keep(name) {
			continue
		}
		fields = binary.AppendUvarint(appendString(fields, name), uint64(len(values)))
		for _, value := range values {
			fields = appendString(fields, value)
		}
		total += len(values)
	}
	if len(fields) == 0 {
		return ""
	}
	var count [binary.MaxVarintLen64]byte
	return Packed(string(binary.AppendUvarint(count[:0], uint64(total))) + string(fields))
}

func appendString(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

// Len is the number of values.
func (p Packed) Len() int {
	return p.number()
}

// All yields every field. The value slices are cut from room, which should have capacity for
// [Packed.Len] values, and belong to the caller.
func (p Packed) All(room []string) iter.Seq2[string, []string] {
	return func(yield func(string, []string) bool) {
		rest := p
		rest.number()
		for rest != "" {
			name, start := rest.text(), len(room)
			for range rest.number() {
				room = append(room, rest.text())
			}
			if !yield(name, room[start:len(room):len(room)]) {
				return
			}
		}
	}
}

// Get returns the values of a canonical name, joined by commas.
func (p Packed) Get(name string) string {
	n, _ := p.seek(name)
	if n == 1 {
		return p.text()
	}
	values := make([]string, n)
	for i := range values {
		values[i] = p.text()
	}
	return strings.Join(values, ", ")
}

// Has reports whether the field is there, even with no values.
func (p Packed) Has(name string) bool {
	_, found := p.seek(name)
	return found
}

// seek consumes p up to the values of a field, and returns their number.
func (p *Packed) seek(name string) (n int, found bool) {
	for p.number(); *p != ""; {
		have, n := p.text(), p.number()
		if have == name {
			return n, true
		}
		for range n {
			p.text()
		}
	}
	return 0, false
}

// Header unpacks p into a new map.
func (p Packed) Header() http.Header {
	n := p.Len()
	h := make(http.Header, n)
	for name, values := range p.All(make([]string, 0, n)) {
		h[name] = values
	}
	return h
}

// Valid reports whether p is well formed, as the other methods assume.
func (p Packed) Valid() bool {
	rest, ok := []byte(p), true
	number := func() int {
		n, width := binary.Uvarint(rest)
		if ok = ok && width > 0 && n <= uint64(len(rest)-width); !ok {
			return 0
		}
		rest = rest[width:]
		return int(n)
	}
	skipText := func() {
		n := number()
		rest = rest[n:]
	}
	total := number()
	for ok && len(rest) > 0 {
		skipText()
		for range number() {
			skipText()
			total--
		}
	}
	return p == "" || ok && total == 0
}

// number and text consume the front of p.

func (p *Packed) number() int {
	n := 0
	for shift := 0; *p != ""; shift += 7 {
		b := (*p)[0]
		*p = (*p)[1:]
		n |= int(b&0x7f) << shift
		if b < 0x80 {
			break
		}
	}
	return n
}

func (p *Packed) text() string {
	n := p.number()
	s := string((*p)[:n])
	*p = (*p)[n:]
	return s
}
