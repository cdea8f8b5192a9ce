package sitepurge

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hotset/hotset/internal/purge"
)

const softHeader = "xkey-softpurge"

// tagHeaders are the request headers that name tags.
var tagHeaders = []struct {
	name string
	read func(r request, name string) (tags, error)
}{
	{"Surrogate-Key", plainList},
	{"xkey", plainList},
	{"xkey-purge", plainList},
	{softHeader, plainList},
	{"Cache-Tag", plainList},
	{"Cache-Tags", listOrPattern},
	{"Purge-Cache-Tags", listOrPattern},
	{"X-Cache-Tags", listOrPattern},
	{"X-Cache-Tags-Pattern", tagPattern},
	{"ApiPlatform-Ban-Regex", tagPattern},
}

// tags select the entries that have any of them.
type tags struct {
	exact    []string
	patterns []string
	soft     bool
}

func (t tags) empty() bool { return len(t.exact)+len(t.patterns) == 0 }

// tags gathers those of every header. A header that is present must name some: to pass over it
// would turn the request into a purge of its URL, or of everything.
func (r request) tags() (tags, error) {
	var all tags
	hard := false
	for _, header := range tagHeaders {
		if !r.has(header.name) {
			continue
		}
		t, err := header.read(r, header.name)
		if err == nil && t.empty() {
			err = errors.New("names no tags")
		}
		if err != nil {
			return tags{}, fmt.Errorf("%s: %w", header.name, err)
		}
		all.exact = append(all.exact, t.exact...)
		all.patterns = append(all.patterns, t.patterns...)
		hard = hard || header.name != softHeader
	}
	if len(all.exact) > maxTags {
		return tags{}, fmt.Errorf("more than %d tags", maxTags)
	}
	// An order is all soft or all hard, and hard never leaves what should have gone.
	all.soft = !hard && !all.empty()
	return all, nil
}

// order selects the tagged entries that also meet the ban's other conditions.
func (t tags) order(conditions purge.Ban) purge.Order {
	order := purge.Order{Soft: t.soft}
	patterns := t.patterns
	if conditions == (purge.Ban{}) {
		order.Tags = t.exact
	} else if len(t.exact) > 0 {
		patterns = append(slices.Clip(patterns), anyOf(t.exact))
	}
	for _, conditions.Tag = range patterns {
		order.Bans = append(order.Bans, conditions)
	}
	return order
}

// anyOf returns the pattern for exactly these tags.
func anyOf(tags []string) string {
	quoted := make([]string, len(tags))
	for i, tag := range tags {
		quoted[i] = regexp.QuoteMeta(tag)
	}
	return "^(?:" + strings.Join(quoted, "|") + ")$"
}

// plainList reads tags that are separated as in a response.
func plainList(r request, name string) (tags, error) { return list(r, name, isSeparator) }

func isSeparator(c rune) bool { return c == ',' || c == ' ' || c == '\t' }

// listOrPattern reads a header that Varnish takes as a regular expression. FOSHttpCache sends one,
// always with a group. Drupal sends tags unescaped, between bars or spaces.
func listOrPattern(r request, name string) (tags, error) {
	switch value := r.header.Get(name); {
	case r.method == methodTags:
		return plainList(r, name)
	case strings.ContainsAny(value, `(^$\*`) || strings.Contains(value, ".+") || strings.Contains(value, "]+"):
		return tagPattern(r, name)
	default:
		return list(r, name, func(c rune) bool { return isSeparator(c) || c == '|' })
	}
}

func list(r request, name string, separates func(rune) bool) (tags, error) {
	lines, err := r.lines(name)
	var t tags
	for _, line := range lines {
		t.exact = append(t.exact, strings.FieldsFunc(line, separates)...)
	}
	return t, err
}
