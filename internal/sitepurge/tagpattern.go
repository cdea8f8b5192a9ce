package sitepurge

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// The ways in which a pattern for a whole header marks where one tag starts and ends.
var (
	tagStarts = []string{`(^|,)`, `(^|\,)`, `(^|\s)`, `(^| )`, `^`}
	tagEnds   = []string{`(,|$)`, `($|,)`, `($|\,)`, `(\s|$)`, `( |$)`, `(,.+)?$`, `$`}
)

// tagPattern reads a regular expression that was written for a response's whole tag header.
func tagPattern(r request, name string) (tags, error) {
	source, err := r.pattern(name)
	if err != nil {
		return tags{}, err
	}
	if exact, ok := spelledTags(source, surroundings{}); ok {
		return tags{exact: exact}, nil
	}
	if _, err = parsePattern(source); err != nil {
		return tags{}, err
	}
	// Varnish never matches a response without the header, where a ban tries the empty tag.
	if regexp.MustCompile(source).MatchString("") {
		if source != ".*" {
			return tags{}, errors.New("the pattern matches an empty tag; to purge every tagged response, send .*")
		}
		source = ".+"
	}
	return tags{patterns: []string{source}}, nil
}

// maxNesting is one group more than any plugin puts around a tag.
const maxNesting = 3

// surroundings are what stands around a part of a pattern.
type surroundings struct {
	groups         int
	started, ended bool
}

// spelledTags returns the tags of a pattern that only lists some, with or without marks for their
// ends. It works on the text, since regexp/syntax merges what alternatives have in common. An empty
// alternative names nothing.
func spelledTags(source string, outer surroundings) (exact []string, ok bool) {
	for _, choice := range alternatives(source) {
		choice, started := cutMark(choice, tagStarts, strings.CutPrefix)
		choice, ended := cutMark(choice, tagEnds, strings.CutSuffix)
		around := surroundings{outer.groups + 1, outer.started || started, outer.ended || ended}
		isPrefix := around.started && !around.ended
		if inner, grouped := ungroup(choice); grouped && outer.groups < maxNesting {
			more, ok := spelledTags(inner, around)
			if !ok {
				return nil, false
			}
			exact = append(exact, more...)
		} else if tag, ok := unquote(choice); ok && !isPrefix {
			// A response's tags are split at the same places.
			exact = slices.AppendSeq(exact, strings.FieldsFuncSeq(tag, isSeparator))
		} else {
			return nil, false
		}
	}
	return exact, true
}

func cutMark(s string, marks []string, cut func(s, mark string) (string, bool)) (string, bool) {
	for _, mark := range marks {
		// An odd backslash at the end of the rest has escaped the mark.
		if rest, found := cut(s, mark); found && (len(rest)-len(strings.TrimRight(rest, `\`)))%2 == 0 {
			return rest, true
		}
	}
	return s, false
}

// alternatives splits a pattern at the bars outside its groups.
func alternatives(source string) []string {
	var choices []string
	depth, start := 0, 0
	for i := 0; i < len(source); i++ {
		switch c := source[i]; {
		case c == '\\':
			i++
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == '|' && depth == 0:
			choices, start = append(choices, source[start:i]), i+1
		}
	}
	return append(choices, source[start:])
}

// ungroup strips the outer parentheses. If they are no pair, as in (a)(b), what is left has one
// that unquote refuses.
func ungroup(source string) (inner string, ok bool) {
	if !strings.HasPrefix(source, "(") || !strings.HasSuffix(source, ")") {
		return "", false
	}
	return strings.TrimPrefix(source[1:len(source)-1], "?:"), true
}

// unquote undoes PHP's preg_quote. A bare dot is itself, since WordPress escapes nothing.
func unquote(source string) (text string, ok bool) {
	var b strings.Builder
	for i := 0; i < len(source); i++ {
		c := source[i]
		if c == '\\' {
			if i++; i == len(source) || isAlphanumeric(source[i]) {
				return "", false
			}
			c = source[i]
		} else if strings.IndexByte(`()[]{}^$*+?|`, c) >= 0 {
			return "", false
		}
		b.WriteByte(c)
	}
	return b.String(), true
}

func isAlphanumeric(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}
