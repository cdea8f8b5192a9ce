package rig

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hotset/hotset/cache"
	_ "github.com/hotset/hotset/caddymodule" // the cache directive
	"github.com/hotset/hotset/internal/rig/caddytest"
)

func startCaddy(t *testing.T, options Options, originURL string) host {
	port := caddytest.FreePort(t)
	caddy := caddytest.Start(t, options.caddyfile(t, port, originURL))
	return host{
		url: fmt.Sprintf("http://127.0.0.1:%d", port),
		stats: func() (stats cache.Stats) {
			require.NoError(t, json.Unmarshal(caddy.AdminGet("/cache/stats"), &stats))
			return stats
		},
	}
}

func startNetHTTP(t *testing.T, options Options, originURL string) host {
	c := newCache(t, options.Config)
	route, err := c.Route(options.Rules)
	require.NoError(t, err)
	return serve(t, c, options.Outer.wrap(route.Middleware(options.Inner.wrap(newProxy(t, originURL)))))
}

func newCache(t *testing.T, config cache.Config) *cache.Cache {
	c, err := cache.New(config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c
}

func serve(t *testing.T, c *cache.Cache, handler http.Handler) host {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return host{url: server.URL, stats: c.Stats}
}

// newProxy passes the client's Host on, as Caddy's reverse_proxy does.
func newProxy(t *testing.T, originURL string) http.Handler {
	target, err := url.Parse(originURL)
	require.NoError(t, err)
	transport := &http.Transport{MaxIdleConnsPerHost: 32}
	t.Cleanup(transport.CloseIdleConnections)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = transport
	proxy.ErrorLog = log.New(io.Discard, "", 0) // scenarios break the origin on purpose
	return proxy
}
