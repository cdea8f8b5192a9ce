package keying

import (
	"encoding/binary"
	"encoding/hex"
	"iter"
	"net/http"
	"slices"
	"strings"

	"github.com/hotset/hotset/internal/field"
	"github.com/hotset/hotset/internal/vary"
)

// Fields are the rules for a request's headers and cookies. A cookie that several lists name
// belongs to the first of Bypass, Keyed and Ignore.
type Fields struct {
	Headers               []string // canonical, and part of the key
	Bypass, Keyed, Ignore Globs    // cookie names
}

// Cookies is what the rules make of a request's cookies.
type Cookies struct {
	Bypass  bool
	Unknown bool // one is neither ignored nor in the key, so it may be a credential

	// Stripped says that some were ignored. Kept then holds the others, as a Cookie field.
	Stripped bool
	Kept     string

	keyed []string
}

// Cookies reads the lines of a Cookie field. It does not use net/http's parser, which drops a
// malformed cookie that the origin may well accept.
func (f *Fields) Cookies(lines []string) Cookies {
	var c Cookies
	if len(f.Bypass)+len(f.Keyed)+len(f.Ignore) == 0 {
		c.Unknown = len(lines) > 0
		return c
	}
	var room [16]string
	kept := room[:0]
	for name, pair := range cookies(lines) {
		switch {
		case f.Bypass.Match(name):
			c.Bypass, c.Unknown = true, true
		case f.Keyed.Match(name):
			c.keyed = append(c.keyed, pair)
		case f.Ignore.Match(name):
			c.Stripped = true
			continue
		default:
			c.Unknown = true
		}
		kept = append(kept, pair)
	}
	if c.Stripped {
		c.Kept = strings.Join(kept, "; ")
	}
	return c
}

func cookies(lines []string) iter.Seq2[string, string] {
	return func(yield func(name, pair string) bool) {
		for _, line := range lines {
			for pair := range strings.SplitSeq(line, ";") {
				pair = field.Trim(pair)
				if name, _, _ := strings.Cut(pair, "="); pair != "" && !yield(field.Trim(name), pair) {
					return
				}
			}
		}
	}
}

// Key returns what the keyed headers and cookies add to a key: nothing if there are no such rules,
// and otherwise a digest of fixed length, since the values may be secrets.
func (f *Fields) Key(h http.Header, c *Cookies) string {
	if len(f.Headers)+len(f.Keyed) == 0 {
		return ""
	}
	// Browsers send cookies in the order of their creation. That only matters within one name.
	sortByName(c.keyed)
	var scratch [512]byte
	b := scratch[:0]
	for _, name := range f.Headers {
		b = appendValues(b, name, h[name])
	}
	sum := vary.Sum(appendValues(appendValues(b, "=", f.Keyed), ";", c.keyed))
	return string(hex.AppendEncode(append(scratch[:0], 'k'), sum[:]))
}

func sortByName(pairs []string) {
	slices.SortStableFunc(pairs, func(a, b string) int {
		a, _, _ = strings.Cut(a, "=")
		b, _, _ = strings.Cut(b, "=")
		return strings.Compare(a, b)
	})
}

func appendValues(b []byte, name string, values []string) []byte {
	b = append(b, name...)
	b = binary.AppendUvarint(append(b, 0), uint64(len(values)))
	for _, value := range values {
		b = append(binary.AppendUvarint(b, uint64(len(value))), value...)
	}
	return b
}
