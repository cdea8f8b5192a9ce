package sitepurge

import (
	"net/http"
	"regexp"
	"regexp/syntax"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hotset/hotset/internal/purge"
	"github.com/hotset/hotset/internal/store"
)

func FuzzParse(f *testing.F) {
	for _, c := range requests {
		first, headers, _ := strings.Cut(c.text, "\n")
		method, target, _ := strings.Cut(first, " ")
		f.Add(method, target, headers)
	}
	f.Fuzz(func(t *testing.T, method, target, headers string) {
		r := request{header: http.Header{}}
		for line := range strings.SplitSeq(headers, "\n") {
			name, value, _ := strings.Cut(line, ": ")
			r.header.Add(name, value)
		}
		order, err := Parse(method, r.header, purge.URL{Host: host, Target: target})
		if err != nil {
			require.Zero(t, order)
			require.Less(t, len(err.Error()), 1000)
			return
		}
		filter, err := purge.Compile(order)
		require.NoError(t, err)
		require.NotContains(t, order.Tags, "")

		_, possible := filter.MatchesKey(&store.Key{Host: "other.org", Target: target})
		require.False(t, possible, "reaches another host")
		for _, header := range tagHeaders {
			if r.has(header.name) {
				require.False(t, filter.Matches(&store.Key{Host: host, Target: target}, purge.Traits{}), "reaches an untagged response")
			}
		}
	})
}

// preg_quote escapes these.
var phpSpecial = regexp.MustCompile(`[.\\+*?\[^\]$(){}=!<>|:#-]`)

func FuzzQuotedTagsComeBack(f *testing.F) {
	f.Add("node:1", `a\`)
	f.Add("(^|", "$")
	f.Add("?:", ")|(")
	f.Fuzz(func(t *testing.T, a, b string) {
		if a == "" || b == "" || strings.ContainsFunc(a+b, isSeparator) {
			t.Skip()
		}
		list := phpSpecial.ReplaceAllString(a, `\$0`) + "|" + phpSpecial.ReplaceAllString(b, `\$0`)
		for _, source := range []string{`(^|,)(` + list + `)(,|$)`, `(` + list + `)($|\,)`, `(` + list + `)(,.+)?$`} {
			got, ok := spelledTags(source, surroundings{})
			require.True(t, ok, source)
			require.Equal(t, []string{a, b}, got, source)
		}
	})
}

func FuzzInstructionsBoundTheProgram(f *testing.F) {
	for _, source := range []string{"", `^/(a|bc|)*\d{2,5}$`, "(a*){3,}", "(|a){0,}", "a{0}"} {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		re, err := parsePattern(source)
		if err != nil {
			t.Skip()
		}
		program, err := syntax.Compile(re.Simplify())
		require.NoError(t, err)
		const failAndMatch = 2
		require.LessOrEqual(t, len(program.Inst), instructions(re)+failAndMatch)
	})
}
