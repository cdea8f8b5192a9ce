package caddymodule_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hotset/hotset/cache"
	"github.com/hotset/hotset/internal/rig/caddytest"
)

// lines turns a Caddyfile in which "; " ends a line into a real one.
func lines(text string) string {
	return strings.NewReplacer("; ", "\n", "{ ", "{\n", " }", "\n}").Replace(text)
}

// A site is one port of the test's Caddy.
type site struct {
	t      *testing.T
	port   int
	url    string
	client *http.Client
}

func newSite(t *testing.T) *site {
	port := caddytest.FreePort(t)
	// A reload closes idle connections, at a moment that a client cannot know.
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true}, Timeout: 20 * time.Second}
	return &site{t, port, fmt.Sprint("http://127.0.0.1:", port), client}
}

// block is the site's part of a Caddyfile. It answers for any host.
func (s *site) block(body string) string {
	return lines(fmt.Sprintf("http://:%d { %s }; ", s.port, body))
}

func startSite(t *testing.T, body string) (*site, *caddytest.Caddy) {
	s := newSite(t)
	return s, caddytest.Start(t, s.block(body))
}

type response struct {
	*http.Response
	body string
}

func (r response) hit() bool { return strings.Contains(r.Header.Get("Cache-Status"), "hotset; hit") }

// get takes headers as "Name: value".
func (s *site) get(path string, headers ...string) response {
	s.t.Helper()
	return s.send(http.MethodGet, path, "", headers...)
}

func (s *site) send(method, path, content string, headers ...string) response {
	s.t.Helper()
	req, err := http.NewRequest(method, s.url+path, strings.NewReader(content))
	require.NoError(s.t, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Add(name, value)
	}
	req.Host = req.Header.Get("Host")
	resp, err := s.client.Do(req)
	if err != nil { // just after a reload the old server shares the port, and drops what it had accepted
		req.Body, _ = req.GetBody()
		resp, err = s.client.Do(req)
	}
	require.NoError(s.t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	require.NoError(s.t, err)
	return response{resp, string(body)}
}

func (s *site) expect(hit bool, body, path string, headers ...string) response {
	s.t.Helper()
	r := s.get(path, headers...)
	assert.Equal(s.t, body, r.body, "GET %s %v", path, headers)
	assert.Equal(s.t, hit, r.hit(), "GET %s %v: Cache-Status: %s", path, headers, r.Header.Get("Cache-Status"))
	return r
}

// warm expects a miss and then a hit, both with that body.
func (s *site) warm(body, path string, headers ...string) (miss, hit response) {
	s.t.Helper()
	return s.expect(false, body, path, headers...), s.expect(true, body, path, headers...)
}

type origin struct {
	*httptest.Server
	addr  string
	calls atomic.Int64
}

// newOrigin serves for a minute what page returns.
func newOrigin(t *testing.T, page func(http.ResponseWriter, *http.Request) string) *origin {
	o := new(origin)
	o.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		o.calls.Add(1)
		w.Header().Set("Cache-Control", "max-age=60")
		io.WriteString(w, page(w, r))
	}))
	o.addr = o.Listener.Addr().String()
	t.Cleanup(o.Close)
	return o
}

// named answers with its name and the request's target.
func named(t *testing.T, name string) *origin {
	return newOrigin(t, func(_ http.ResponseWriter, r *http.Request) string { return name + " " + r.RequestURI })
}

// echo answers with the values of those request headers.
func echo(t *testing.T, fields ...string) *origin {
	return newOrigin(t, func(_ http.ResponseWriter, r *http.Request) string {
		var values []string
		for _, field := range fields {
			values = append(values, r.Header.Get(field))
		}
		return strings.Join(values, " ")
	})
}

func folder(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	}
	return dir
}

func stats(t *testing.T, c *caddytest.Caddy) (s cache.Stats) {
	t.Helper()
	require.NoError(t, json.Unmarshal(c.AdminGet("/cache/stats"), &s))
	return s
}

func adminOf(t *testing.T, c *caddytest.Caddy) *site {
	admin := newSite(t)
	admin.url = c.AdminURL
	return admin
}

// purge returns the admin API's answer to a selection in JSON.
func purge(t *testing.T, c *caddytest.Caddy, selection string) string {
	t.Helper()
	return strings.TrimSpace(adminOf(t, c).send(http.MethodPost, "/cache/purge", selection).body)
}

func global(options string) string { return lines("{ cache { " + options + " } }; ") }

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	require.Eventually(t, done, 20*time.Second, 2*time.Millisecond, what)
}
