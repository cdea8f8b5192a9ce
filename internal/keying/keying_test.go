package keying_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hotset/hotset/internal/keying"
)

func FuzzGlobs(f *testing.F) {
	f.Add("utm_*", "utm_source")
	f.Add("*a*ab", "aab")
	f.Add("a*a", "a")
	f.Add("f[x]/*", "f[x]/y/z")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		if !utf8.ValidString(pattern) || !utf8.ValidString(name) || len(pattern) > 100 {
			t.Skip()
		}
		oracle := regexp.MustCompile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + `$`)
		assert.Equal(t, oracle.MatchString(name), keying.Globs{pattern}.Match(name))
	})
}

func FuzzQuery(f *testing.F) {
	f.Add("/p?b=1&utm_x=2&a=%zz&&a")
	f.Add("/p?")
	f.Fuzz(func(t *testing.T, target string) {
		q := keying.Query{Ignore: keying.Globs{"utm_*"}, Sort: true}
		normal := q.Target(target)
		require.Equal(t, normal, q.Target(normal))
		path, query, _ := strings.Cut(normal, "?")
		sentPath, sent, _ := strings.Cut(target, "?")
		require.Equal(t, sentPath, path)
		for pair := range strings.SplitSeq(query, "&") {
			require.False(t, strings.HasPrefix(pair, "utm_"))
			require.True(t, pair == "" || slices.Contains(strings.Split(sent, "&"), pair))
		}
	})
}

func TestWhatARewriteAddsIsNeverIgnored(t *testing.T) {
	q := keying.Query{Ignore: keying.Globs{"*"}}
	assert.Equal(t, "page=/about", q.Rewritten("page=/about&x=1", "/about?x=1"))
}

func FuzzCookies(f *testing.F) {
	f.Add("_ga=1; lang=de;session=x", `a="b;c"`)
	f.Add(";; =", "lang")
	f.Fuzz(func(t *testing.T, first, second string) {
		rules := keying.Fields{Bypass: keying.Globs{"session"}, Keyed: keying.Globs{"lang"}, Ignore: keying.Globs{"_*"}}
		sent := rules.Cookies([]string{first, second})
		if !sent.Stripped {
			return
		}
		// The origin's view of the request must lead to the same key and the same rights.
		seen := rules.Cookies([]string{sent.Kept})
		require.False(t, seen.Stripped)
		require.Equal(t, [2]bool{sent.Bypass, sent.Unknown}, [2]bool{seen.Bypass, seen.Unknown})
		require.Equal(t, rules.Key(nil, &sent), rules.Key(nil, &seen))
	})
}

func TestKeyedValuesCannotPassForEachOther(t *testing.T) {
	rules := keying.Fields{Headers: []string{"A", "B"}}
	var keys []string
	for _, h := range []http.Header{
		{}, {"A": {""}}, {"B": {""}}, {"A": {"1"}}, {"B": {"1"}}, {"A": {"1", "2"}}, {"A": {"12"}}, {"A": {"1"}, "B": {"2"}},
	} {
		key := rules.Key(h, new(keying.Cookies))
		assert.NotContains(t, keys, key, h)
		keys = append(keys, key)
	}
}
