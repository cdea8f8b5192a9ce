package keying

import (
	"slices"
	"strings"
)

// Globs is a set of name patterns, in which "*" stands for any text. Letter case counts.
type Globs []string

// Match reports whether any pattern matches the whole name.
func (g Globs) Match(name string) bool {
	return slices.ContainsFunc(g, func(pattern string) bool { return match(pattern, name) })
}

// match is not path.Match, to which "[" and "/" are special: both stand in query parameters.
func match(pattern, name string) bool {
	head, pattern, starred := strings.Cut(pattern, "*")
	name, ok := strings.CutPrefix(name, head)
	if !starred || !ok {
		return ok && name == ""
	}
	for {
		var part string
		if part, pattern, starred = strings.Cut(pattern, "*"); !starred {
			return strings.HasSuffix(name, part)
		}
		if _, name, ok = strings.Cut(name, part); !ok {
			return false
		}
	}
}
