package store

import (
	"hash/maphash"
	"iter"
	"net/url"
	"strings"
)

// Tags are the names by which an entry can be purged, each followed by a line feed.
type Tags string

// All yields each tag.
func (t Tags) All() iter.Seq[string] {
	return strings.FieldsFuncSeq(string(t), func(r rune) bool { return r == '\n' })
}

// Len is the number of tags.
func (t Tags) Len() int {
	return strings.Count(string(t), "\n")
}

// Label is the hash of something that entries can be looked up by. Unrelated entries may share one.
type Label uint64

// URLLabel labels the entries of a URL, in every scope and under both schemes.
func URLLabel(host, target string) Label {
	return DecodedURLLabel(host, Decoded(target))
}

// DecodedURLLabel is [URLLabel] for a target that [Decoded] returned.
func DecodedURLLabel(host, target string) Label {
	return Label(maphash.Comparable(seed, [2]string{host, target}))
}

// TagLabel labels the entries that have a tag.
func TagLabel(tag string) Label {
	return Label(maphash.String(seed, tag))
}

// Decoded is the form in which purges compare targets, so that every way to escape a URL names it.
func Decoded(target string) string {
	if decoded, err := url.PathUnescape(target); err == nil {
		return decoded
	}
	if path, query, found := strings.Cut(target, "?"); found { // a query may hold a bare "%"
		return Decoded(path) + "?" + query
	}
	return target
}

// link puts an entry in the list of one label. The lists are intrusive, so the index grows and
// shrinks with the entries, and removing one costs no search.
type link struct {
	prev, next *link
	entry      *Entry
	label      Label
}

func (e *Entry) makeLinks() {
	e.links = make([]link, 1, 1+e.Tags.Len())
	e.links[0] = link{entry: e, label: URLLabel(e.Key.Host, e.Key.Target)}
	for tag := range e.Tags.All() {
		e.links = append(e.links, link{entry: e, label: TagLabel(tag)})
	}
}

func (s *Store) label(e *Entry) {
	for i := range e.links {
		l := &e.links[i]
		if head, exists := s.labels.LoadOrStore(l.label, l); exists {
			l.prev, l.next, head.next = head, head.next, l
			if l.next != nil {
				l.next.prev = l
			}
		}
	}
}

func (s *Store) unlabel(e *Entry) {
	for i := range e.links {
		l := &e.links[i]
		if l.next != nil {
			l.next.prev = l.prev
		}
		switch {
		case l.prev != nil:
			l.prev.next = l.next
		case l.next != nil:
			s.labels.Store(l.label, l.next)
		default:
			s.labels.Delete(l.label)
		}
	}
	e.links = nil
}

// Labelled returns the entries that have the label. One that has it twice stands twice.
func (s *Store) Labelled(label Label) []*Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	var entries []*Entry
	for l, _ := s.labels.Load(label); l != nil; l = l.next {
		entries = append(entries, l.entry)
	}
	return entries
}
