package rig

import (
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hotset/hotset/cache"
)

// Options describe a site once, for both hosts. The zero value is a bare cache.
type Options struct {
	cache.Config
	cache.Rules

	// Outer runs before the cache, and Inner between the cache and the proxy.
	Outer, Inner Layer
}

// Layer is another handler in the site, in the form that each host takes.
type Layer struct {
	Caddyfile  string
	Middleware func(next http.Handler) http.Handler
}

func (l Layer) wrap(next http.Handler) http.Handler {
	if l.Middleware == nil {
		return next
	}
	return l.Middleware(next)
}

// spellings gives the Caddyfile text for each field of cache.Config and cache.Rules.
// A new option needs a line here and nothing else.
func (o Options) spellings() map[string]string {
	return map[string]string{
		"MaxSize":              fmt.Sprint("max_size ", o.MaxSize),
		"MaxObject":            fmt.Sprint("max_object ", o.MaxObject),
		"Policy":               fmt.Sprint("policy ", o.Policy),
		"Optimize":             fmt.Sprint("optimize ", o.Optimize),
		"Scope":                "scope " + o.Scope,
		"TTL":                  "ttl " + duration(o.TTL),
		"StatusTTL":            statusTTLs(o.StatusTTL),
		"ForceTTL":             "force_ttl " + duration(o.ForceTTL),
		"Heuristic":            "heuristic " + duration(o.Heuristic),
		"StaleWhileRevalidate": "stale_while_revalidate " + duration(o.StaleWhileRevalidate),
		"StaleIfError":         "stale_if_error " + duration(o.StaleIfError),
		"FillWait":             "fill_wait " + duration(o.FillWait),
		"HonorClient":          "honor_client",
		"StripSetCookie":       "set_cookie strip",
		"Compress":             "compress " + strings.Join(o.Compress, " "),
		"CredentialHeaders":    "credential_headers " + strings.Join(o.CredentialHeaders, " "),
	}
}

// directive spells the fields that are set in group, a cache.Config or a cache.Rules.
func (o Options) directive(t *testing.T, group reflect.Value) string {
	var lines []string
	for field, value := range group.Fields() {
		if value.IsZero() {
			continue
		}
		line, ok := o.spellings()[field.Name]
		if !ok {
			t.Fatalf("the rig has no Caddyfile spelling for %s", field.Name)
		}
		lines = append(lines, line)
	}
	if lines == nil {
		return "cache"
	}
	return "cache {\n" + strings.Join(lines, "\n") + "\n}"
}

// caddyfile is a site that answers for every host name on port.
func (o Options) caddyfile(t *testing.T, port int, originURL string) string {
	var global string
	if config := reflect.ValueOf(o.Config); !config.IsZero() {
		global = "{\n" + o.directive(t, config) + "\n}\n"
	}
	handlers := fmt.Sprintf("%s\n%s\nreverse_proxy %s", o.directive(t, reflect.ValueOf(o.Rules)), o.Inner.Caddyfile, originURL)
	if o.Inner.Caddyfile != "" {
		handlers = "route {\n" + handlers + "\n}"
	}
	return fmt.Sprintf("%shttp://:%d {\n%s\n%s\n}\n", global, port, o.Outer.Caddyfile, handlers)
}

func duration(d time.Duration) string {
	if d == cache.Off {
		return "off"
	}
	return d.String()
}

func statusTTLs(ttls map[int]time.Duration) string {
	var lines []string
	for status, ttl := range ttls {
		lines = append(lines, fmt.Sprintf("ttl %v %d", ttl, status))
	}
	return strings.Join(lines, "\n")
}
