package purge_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hotset/hotset/internal/purge"
	"github.com/hotset/hotset/internal/store"
)

func TestPrefixesMatchAsAScanWould(t *testing.T) {
	url := rapid.Custom(func(t *rapid.T) purge.URL {
		return purge.URL{Host: rapid.StringMatching(`a|ab`).Draw(t, "host"), Target: rapid.StringMatching(`/[ab/]{0,4}`).Draw(t, "target")}
	})
	for seed := range 500 {
		prefixes, u := rapid.SliceOfN(url, 0, 6).Example(seed), url.Example(seed+1000)
		filter, err := purge.Compile(purge.Order{Prefixes: prefixes})
		require.NoError(t, err)
		want := slices.ContainsFunc(prefixes, func(p purge.URL) bool { return p.Host == u.Host && strings.HasPrefix(u.Target, p.Target) })
		require.Equal(t, want, filter.Matches(&store.Key{Host: u.Host, Target: u.Target}, purge.Traits{}), "%v in %v", u, prefixes)
	}
}

func TestABanNeedsAllItsPatternsToMatch(t *testing.T) {
	filter, err := purge.Compile(purge.Order{Within: "a", Bans: []purge.Ban{{Target: "^/é", ContentType: "html", Tag: "^x$"}}})
	require.NoError(t, err)
	key := &store.Key{Host: "a", Target: "/%C3%A9?100%"}
	assert.True(t, filter.Matches(key, purge.Traits{Tags: "w\nx\n", ContentType: "text/html"}))
	assert.False(t, filter.Matches(key, purge.Traits{Tags: "xx\n", ContentType: "text/html"}))
	assert.False(t, filter.Matches(key, purge.Traits{Tags: "x\n", ContentType: "image/png"}))
	assert.False(t, filter.Matches(&store.Key{Host: "b", Target: key.Target}, purge.Traits{Tags: "x\n", ContentType: "text/html"}))

	_, err = purge.Compile(purge.Order{Bans: []purge.Ban{{Host: "("}}})
	assert.ErrorContains(t, err, "invalid pattern")
}

func FuzzTakeTags(f *testing.F) {
	f.Add("a, b\tc", `"a b";x=1, "c"`)
	f.Add("", `a "b`)
	f.Add("\n", `("a"), ""`)
	f.Fuzz(func(t *testing.T, keys, groups string) {
		h := http.Header{"Surrogate-Key": {keys}, "Cache-Groups": {groups}}
		tags, ok := purge.TakeTags(h)
		require.Empty(t, h)
		require.Len(t, slices.Collect(tags.All()), tags.Len())
		for key := range strings.SplitSeq(keys, ",") {
			if ok && key != "" && !strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' }) {
				require.Contains(t, slices.Collect(tags.All()), key)
			}
		}
	})
}
