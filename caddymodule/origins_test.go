package caddymodule_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/quic-go/quic-go/http3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hotset/hotset/internal/rig/caddytest"
	"github.com/hotset/hotset/internal/rig/program"
)

func TestEveryHTTPVersionFillsAndHits(t *testing.T) {
	s, o := newSite(t), named(t, "app")
	s.url = fmt.Sprint("https://127.0.0.1:", s.port)
	c := caddytest.Start(t, lines(s.url+" { cache; reverse_proxy "+o.addr+" }"))
	config := trust(t, c, s)

	h3 := &http3.Transport{TLSClientConfig: config.Clone()}
	defer h3.Close()
	for major, transport := range map[int]http.RoundTripper{
		1: &http.Transport{TLSClientConfig: config.Clone()},
		2: &http.Transport{TLSClientConfig: config.Clone(), ForceAttemptHTTP2: true},
		3: h3,
	} {
		s.client.Transport = transport
		path := fmt.Sprint("/", major)
		_, hit := s.warm("app "+path, path)
		assert.Equal(t, major, hit.ProtoMajor)
		assert.Equal(t, major < 3, len(hit.Header["Alt-Svc"]) == 1, "Alt-Svc is this request's own")
		assert.Equal(t, "app /", s.get("/").body)
		s.client.CloseIdleConnections()
	}
	assert.EqualValues(t, 4, o.calls.Load(), "the versions share entries")
}

// trust returns a client config for Caddy's local CA, once the site has its certificate.
func trust(t *testing.T, c *caddytest.Caddy, s *site) *tls.Config {
	root, err := os.ReadFile(filepath.Join(c.Dir, "storage/pki/authorities/local/root.crt"))
	require.NoError(t, err)
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	require.True(t, config.RootCAs.AppendCertsFromPEM(root))
	require.Eventually(t, func() bool {
		conn, err := tls.Dial("tcp", fmt.Sprint("127.0.0.1:", s.port), config)
		return err == nil && conn.Close() == nil
	}, 20*time.Second, 10*time.Millisecond)
	return config
}

func TestFileServer(t *testing.T) {
	dir := folder(t, map[string]string{"a.txt": "alphabet"})
	s, _ := startSite(t, "root "+dir+"; cache { ttl 1m }; file_server")
	_, hit := s.warm("alphabet", "/a.txt")
	assert.Equal(t, []string{"text/plain; charset=utf-8"}, hit.Header["Content-Type"])
	assert.Equal(t, []string{"Caddy"}, hit.Header["Server"])
	s.expect(true, "pha", "/a.txt", "Range: bytes=2-4")
	assert.Equal(t, http.StatusNotModified, s.get("/a.txt", "If-None-Match: "+hit.Header.Get("Etag")).StatusCode)
	assert.Equal(t, http.StatusNotFound, s.get("/none").StatusCode)
}

func TestAnOuterContentTypeWorksAsWithoutTheCache(t *testing.T) {
	dir := folder(t, map[string]string{"a.txt": "a"})
	body := "root " + dir + "; @x header X-As *; header @x Content-Type {header.X-As}; file_server"
	with, without := newSite(t), newSite(t)
	caddytest.Start(t, with.block("cache { ttl 1m }; "+body)+without.block(body))
	for _, header := range []string{"X-As: text/x-one", "X-Other: 1", "X-As: text/x-two"} {
		want := without.get("/a.txt", header).Header["Content-Type"]
		miss, hit := with.warm("a", "/a.txt", header)
		assert.Equal(t, want, miss.Header["Content-Type"])
		assert.Equal(t, want, hit.Header["Content-Type"])
	}
}

func startPHP(t *testing.T) (addr string) {
	addr = fmt.Sprint("127.0.0.1:", caddytest.FreePort(t))
	dir := folder(t, map[string]string{"fpm.conf": "[global]\nerror_log = /dev/null\n[www]\npm = static\npm.max_children = 1\nlisten = " + addr})
	cmd := exec.Command(program.Find(t, "php-fpm"), "-n", "--nodaemonize", "--allow-to-run-as-root", "--fpm-config", dir+"/fpm.conf")
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		assert.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
		assert.NoError(t, cmd.Wait())
	})
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	}, 20*time.Second, 10*time.Millisecond)
	return addr
}

func TestPHP(t *testing.T) {
	dir := folder(t, map[string]string{
		"index.php": `<?php header("Cache-Control: max-age=60"); echo $_SERVER["REQUEST_URI"], "|", $_SERVER["PATH_INFO"] ?? "";`,
		"login.php": `<?php header("Cache-Control: max-age=60"); setcookie("s", uniqid()); echo "hello";`,
		"site.css":  "p{}",
	})
	php := startPHP(t)
	for name, body := range map[string]string{
		"php_fastcgi": "php_fastcgi " + php,
		"rewritten before the cache": "@f file { try_files {path} /index.php; split_path .php }; rewrite @f {file_match.relative}; " +
			"@php path *.php; reverse_proxy @php " + php + " { transport fastcgi { split .php } }",
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := startSite(t, "root "+dir+"; cache { ttl 1m }; "+body+"; file_server")
			s.warm("/a?x=1|", "/a?x=1")
			s.warm("/b?x=1|", "/b?x=1")
			s.warm("/index.php/info|/info", "/index.php/info")
			s.warm("p{}", "/site.css")
			assert.NotEqual(t, s.get("/login.php").Header.Get("Set-Cookie"), s.get("/login.php").Header.Get("Set-Cookie"))
		})
	}
}

func TestRewritesKeepPagesApart(t *testing.T) {
	a, b := named(t, "a"), named(t, "b")
	s, _ := startSite(t, fmt.Sprintf("handle_path /a/* { cache; reverse_proxy %s }; handle_path /b/* { cache; reverse_proxy %s }; "+
		"handle /lang { rewrite /{header.Lang}; cache; reverse_proxy %[1]s }; "+
		"handle { route { cache; rewrite /inner{path}; reverse_proxy %[1]s } }", a.addr, b.addr))
	s.warm("a /x", "/a/x")
	s.warm("b /x", "/b/x")
	s.warm("a /nl", "/lang", "Lang: nl")
	s.warm("a /de", "/lang", "Lang: de")
	s.warm("a /inner/x", "/x")
}

func TestURLsThatTryFilesSendsToOneScriptStayApart(t *testing.T) {
	dir := folder(t, map[string]string{"index.php": ""})
	s, _ := startSite(t, "root "+dir+"; try_files {path} /index.php; cache; reverse_proxy "+echo(t, "X-Uri", "X-Path").addr+
		" { header_up X-Uri {http.request.orig_uri}; header_up X-Path {path} }")
	s.warm("/a /index.php", "/a")
	s.warm("/b /index.php", "/b")
}

func TestHandleErrorsAnswersForAnOriginThatIsDown(t *testing.T) {
	down, pages := named(t, "down"), named(t, "sorry")
	down.Close()
	s, c := startSite(t, "cache; reverse_proxy "+down.addr+"; handle_errors { rewrite /{err.status_code}; cache; reverse_proxy "+pages.addr+" }")
	s.expect(false, "sorry /502", "/")
	s.expect(false, "sorry /502", "/")
	assert.Zero(t, stats(t, c).Entries)
}

func TestTheEmptyAnswerOfNoRouteIsNotStored(t *testing.T) {
	s, c := startSite(t, "cache { ttl 1m }; reverse_proxy /api/* "+named(t, "api").addr)
	s.expect(false, "", "/")
	s.expect(false, "", "/")
	assert.Zero(t, stats(t, c).Entries)
}

func TestTheFirstCacheThatMatchesTakesTheRequest(t *testing.T) {
	o := newOrigin(t, func(w http.ResponseWriter, _ *http.Request) string {
		w.Header().Del("Cache-Control")
		return "page"
	})
	s, c := startSite(t, "cache { ttl 100s }; cache /static/* { ttl 10000s }; reverse_proxy "+o.addr)
	for path, ttl := range map[string]string{"/static/a": `\d{4,5}`, "/a": `\d{2,3}`} {
		_, hit := s.warm("page", path)
		assert.Regexp(t, "^hotset; hit; ttl="+ttl+"$", strings.Join(hit.Header["Cache-Status"], ","))
	}
	assert.EqualValues(t, 2, stats(t, c).Entries)
}

func TestHeaderDownSteersStorageAndHeaderDoesNot(t *testing.T) {
	o := named(t, "app")
	s, _ := startSite(t, "header /outer >Cache-Control no-store; cache; reverse_proxy /down "+o.addr+" { header_down Cache-Control no-store }; reverse_proxy "+o.addr)
	_, hit := s.warm("app /outer", "/outer")
	assert.Equal(t, "no-store", hit.Header.Get("Cache-Control"))
	s.expect(false, "app /down", "/down")
	s.expect(false, "app /down", "/down")
}
