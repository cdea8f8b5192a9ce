package sitepurge

import (
	"bufio"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hotset/hotset/internal/purge"
)

const host = "example.com"

// fos starts every BAN from FOSHttpCache that sets only tags.
const fos = "BAN /\nX-Host: .*\nX-Url: .*\nX-Content-Type: .*\n"

// parse reads a method and a target, and then one header a line, as a server would.
func parse(t *testing.T, text string) (purge.Order, error) {
	first, headers, _ := strings.Cut(text, "\n")
	r, err := http.ReadRequest(bufio.NewReader(strings.NewReader(first + " HTTP/1.1\n" + headers + "\n\n")))
	require.NoError(t, err)
	return Parse(r.Method, r.Header, purge.URL{Host: host, Target: r.RequestURI})
}

func tagged(tags ...string) purge.Order { return purge.Order{Tags: tags} }
func at(target string) purge.Order {
	return purge.Order{URLs: []purge.URL{{Host: host, Target: target}}}
}
func under(target string) purge.Order  { return purge.Order{Prefixes: at(target).URLs} }
func banned(ban purge.Ban) purge.Order { return purge.Order{Bans: []purge.Ban{ban}} }

var requests = []struct {
	name, text string
	want       purge.Order
}{
	{"curl", "PURGE /a?b=1", at("/a?b=1")},
	{"a star in a plain PURGE is a star", "PURGE /a.*", at("/a.*")},

	{"WordPress, a post", "PURGE /2026/hello/\nX-Purge-Method: default", at("/2026/hello/")},
	{"WordPress, the site", "PURGE /.*\nX-Purge-Method: regex", wholeHost(host)},
	{"WordPress, a directory", "PURGE /v1.2/caf%C3%A9/.*\nX-Purge-Method: regex", under("/v1.2/caf%C3%A9/")},
	{"WordPress, a real pattern", "PURGE /(a|b)/.*\nX-Purge-Method: regex", banned(purge.Ban{Target: "/(a|b)/.*"})},
	{"WordPress, tags", "PURGE /\nX-Purge-Method: tags\nX-Cache-Tags-Pattern: p-1|pt-post|v1.2", tagged("p-1", "pt-post", "v1.2")},
	{"WordPress, a stray bar", "PURGE /\nX-Purge-Method: tags\nX-Cache-Tags-Pattern: p-1|", tagged("p-1")},
	{"every tagged response", "PURGE /\nX-Cache-Tags-Pattern: .*", banned(purge.Ban{Tag: ".+"})},

	{"FOS, tags", fos + `X-Cache-Tags: (^|,)(post\-1|a\|b|c\$)(,|$)`, tagged("post-1", "a|b", "c$")},
	{"FOS, tags in the older form", fos + `X-Cache-Tags: (post\-1|post\-2)(,.+)?$`, tagged("post-1", "post-2")},
	{"FOS, a pattern of tags", fos + `X-Cache-Tags: (^|,)post-\d+(,|$)`, banned(purge.Ban{Tag: `(^|,)post-\d+(,|$)`})},
	{"FOS, a prefix of tags", fos + `X-Cache-Tags: (^|,)(post-|page-)`, banned(purge.Ban{Tag: `(^|,)(post-|page-)`})},
	{"FOS, a class of tags", fos + `X-Cache-Tags: post-[0-9]+`, banned(purge.Ban{Tag: `post-[0-9]+`})},
	{"FOS, tags under a path", "BAN /\nX-Url: ^/a\nX-Cache-Tags: (^|,)(x\\.1|y)(,|$)", banned(purge.Ban{Target: "^/a", Tag: `^(?:x\.1|y)$`})},
	{"FOS, everything", fos, wholeHost(host)},
	{"FOS, a prefix", "BAN /\nX-Host: ^(example.com|other.org)$\nX-Url: ^/blog/.*\nX-Content-Type: .*", under("/blog/")},
	{"FOS, a URL", "BAN /\nX-Url: ^\\/a\\.html\\?b=1$", at("/a.html?b=1")},
	{"FOS, the home page", "BAN /\nX-Url: ^/$", at("/")},
	{"FOS, text anywhere", "BAN /\nX-Url: /blog", banned(purge.Ban{Target: "/blog"})},
	{"FOS, any case", "BAN /\nX-Url: (?i)^/blog", banned(purge.Ban{Target: "(?i)^/blog"})},
	{"FOS, a type", "BAN /\nX-Host: .*\nX-Url: .*\nX-Content-Type: image/png", banned(purge.Ban{ContentType: "image/png"})},
	{"FOS, xkey", "PURGEKEYS /\nxkey-purge: a b", tagged("a", "b")},
	{"FOS, soft xkey", "PURGEKEYS /\nxkey-softpurge: a b", purge.Order{Tags: []string{"a", "b"}, Soft: true}},
	{"FOS, hard wins over soft", "PURGEKEYS /\nxkey-purge: a\nxkey-softpurge: b", tagged("a", "b")},
	{"Symfony, tags are text", "PURGETAGS /\nX-Cache-Tags: a,(b|c)*\nX-Cache-Tags: d", tagged("a", "(b|c)*", "d")},
	{"Symfony, clear", "PURGE /\nClear-Cache: true", wholeHost(host)},

	{"API Platform, Souin", "PURGE /souin-api/souin\nSurrogate-Key: /books, /books/1", tagged("/books", "/books/1")},
	{"API Platform, xkey", "PURGE /\nxkey: /books /books/1", tagged("/books", "/books/1")},
	{"API Platform, ban", "BAN /\nApiPlatform-Ban-Regex: (/books|/a\\-b/1\\.json)($|\\,)", tagged("/books", "/a-b/1.json")},
	{"API Platform, older ban", "BAN /\nApiPlatform-Ban-Regex: ((^|\\,)/foo($|\\,))|((^|\\,)/bar($|\\,))", tagged("/foo", "/bar")},
	{"API Platform, older ban of one", "BAN /\nApiPlatform-Ban-Regex: (^|\\,)/foo($|\\,)", tagged("/foo")},

	{"Drupal, bars", "BAN /\nCache-Tags: node:1|config:system.site", tagged("node:1", "config:system.site")},
	{"Drupal, spaces", "BAN /tags\nCache-Tags: node:1 node_list", tagged("node:1", "node_list")},
	{"Drupal, HTTP purger", "BAN /\nPurge-Cache-Tags: node:1", tagged("node:1")},
	{"Drupal, marked ends", "BAN /\nCache-Tags: (^|\\s)(node:1|node:2)(\\s|$)", tagged("node:1", "node:2")},
	{"Drupal, everything", "BAN /.*", wholeHost(host)},
	{"Drupal, a wildcard", "BAN /news/*", under("/news/")},
	{"Drupal, wildcards within", "BAN /.*projects/*.pdf", banned(purge.Ban{Target: `^/.*projects/.*\.pdf$`})},
	{"Drupal, an image", "URIBAN /files/a.png?itok=x", at("/files/a.png?itok=x")},
}

func TestPluginsRequests(t *testing.T) {
	for _, c := range requests {
		t.Run(c.name, func(t *testing.T) {
			got, err := parse(t, c.text)
			require.NoError(t, err)
			c.want.Within = host
			assert.Equal(t, c.want, got)
		})
	}
}

func numbered(n int, separator string) string {
	tags := make([]string, n)
	for i := range tags {
		tags[i] = fmt.Sprintf("%x", i*7919%65521)
	}
	return strings.Join(tags, separator)
}

func TestRefusalsNameTheCause(t *testing.T) {
	for _, c := range []struct{ text, cause string }{
		{"GET /", "not a purge method"},
		{"PURGE *", "not a path"},
		{"PURGE /\nX-Purge-Method: all", `X-Purge-Method is "all"`},

		{"BAN /", "BAN needs tags"},
		{"BAN /\nX-Host: .*", "needs X-Url"},
		{"PURGEKEYS /", "xkey-purge"},
		{"PURGETAGS /", "X-Cache-Tags"},
		{"PURGE /\nX-Purge-Method: tags", "X-Cache-Tags-Pattern"},
		{"PURGE /\nSurrogate-Key: ,", "Surrogate-Key: names no tags"},
		{"BAN /.*\nCache-Tags: |", "Cache-Tags: names no tags"},
		{"BAN /\nX-Url:", "X-Url: empty"},
		{"BAN /\nApiPlatform-Ban-Regex:", "ApiPlatform-Ban-Regex: empty"},
		{"BAN /\nApiPlatform-Ban-Regex: ()($|\\,)", "names no tags"},
		{fos + "X-Cache-Tags:", "names no tags"},
		{fos + "X-Cache-Tags: (^|,)()(,|$)", "names no tags"},
		{fos + "X-Cache-Tags: ()(,.+)?$", "names no tags"},
		{fos + "My-Tags: (^|,)(a)(,|$)", `BAN by "My-Tags"`},
		{fos + "Cookie: session", `BAN by "Cookie"`},
		{fos + `X-Cache-Tags: a\d|`, "matches an empty tag"},

		{"BAN /\nX-Host: ^other\\.org$\nX-Url: .*", `X-Host does not match "example.com"`},
		{"BAN /\nX-Url: ^/a\nX-Url: ^/b", "X-Url: sent more than once"},
		{"BAN /\nX-Url: (", "X-Url: invalid pattern: missing closing )"},
		{"BAN /\nCache-Tags: (a)(b", "missing closing )"},
		{"BAN /\nX-Url: ^/(?!admin)", "RE2"},
		{"BAN /\nX-Url: (?<=a)b", "RE2"},
		{"BAN /\nX-Url: (a)\\1", "RE2"},
		{"BAN /\nX-Url: a++", "RE2"},

		{"PURGE /" + strings.Repeat("a", maxLength), "target is longer than 32768 bytes"},
		{"PURGE /\nxkey: " + strings.Repeat("a", maxLength+1), "xkey: longer than 32768 bytes"},
		{"PURGE /\nxkey: " + numbered(maxTags+1, " "), "more than 4096 tags"},
		{"BAN /\nX-Url: " + strings.Repeat("a", maxPattern+1), "longer than 8192 bytes"},
		{"BAN /\nX-Url: " + strings.Repeat("a{1000}", 1000), "more than 2000 instructions"},
		{"BAN /\nX-Url: ^/a\nCache-Tags: " + numbered(1000, "|"), "tags with X-Url"},
	} {
		got, err := parse(t, c.text)
		assert.ErrorContains(t, err, c.cause, "%.80s", c.text)
		assert.Zero(t, got)
	}
}

func TestAPurgeWithoutAHostIsRefused(t *testing.T) {
	_, err := Parse("BAN", nil, purge.URL{Target: "/.*"})
	assert.ErrorContains(t, err, "no host")
}

func TestALongListIsNotHeldToTheLimitsOnPatterns(t *testing.T) {
	got, err := parse(t, fos+"X-Cache-Tags: (^|,)("+numbered(maxTags, "|")+")(,|$)")
	require.NoError(t, err)
	assert.Len(t, got.Tags, maxTags)
}
