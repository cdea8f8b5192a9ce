package caddymodule_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hotset/hotset/cache"
	"github.com/hotset/hotset/cache/disk"
	"github.com/hotset/hotset/internal/rig/caddytest"
	"github.com/hotset/hotset/internal/rig/redistest"
)

// readyTier waits until the one tier is ready and has made that many writes.
func readyTier(t *testing.T, c *caddytest.Caddy, writes int64) (tier cache.TierStats) {
	t.Helper()
	eventually(t, "the tier is ready", func() bool {
		tiers := stats(t, c).Tiers
		if len(tiers) != 1 {
			return false
		}
		tier = tiers[0]
		return tier.State == "ready" && tier.Writes >= writes
	})
	return tier
}

func isLocked(t *testing.T, dir string) bool {
	tier, err := disk.Open(disk.Config{Dir: dir, MaxSize: 8 << 20})
	if err == nil {
		require.NoError(t, tier.Close())
	}
	return err != nil
}

func TestValidateOpensNoTier(t *testing.T) {
	dir, server := filepath.Join(t.TempDir(), "cache"), redistest.Start(t)
	connections := func() string { return server.Client.InfoMap(t.Context()).Item("Stats", "total_connections_received") }
	before := connections()
	require.NotEmpty(t, before)

	config, err := caddytest.New(t).Adapt(global("disk " + dir + " 8MiB; redis " + server.URL()))
	require.NoError(t, err)
	require.NoError(t, validate(t, config))

	assert.NoDirExists(t, dir)
	assert.Equal(t, before, connections())
}

func TestARestartFindsWhatWasQueuedForTheDisk(t *testing.T) {
	t.Setenv("CACHE_DIR", t.TempDir())
	s, o := newSite(t), named(t, "app")
	config := global("disk {env.CACHE_DIR} 8MiB") + s.block("cache; reverse_proxy "+o.addr)
	c := caddytest.Start(t, config)
	readyTier(t, c, 0)
	for i := range 20 {
		s.warm(fmt.Sprint("app /", i), fmt.Sprint("/", i))
	}

	require.NoError(t, caddy.Stop())
	require.NoError(t, c.Load(config))

	readyTier(t, c, 0)
	for i := range 20 {
		hit := s.expect(true, fmt.Sprint("app /", i), fmt.Sprint("/", i))
		assert.Contains(t, hit.Header.Get("Cache-Status"), "detail=disk")
	}
}

func TestAPurgeThatIsAnsweredDuringTheStartReachesTheDisk(t *testing.T) {
	s, o := newSite(t), named(t, "app")
	config := global("disk "+t.TempDir()+" 8MiB") + s.block("cache { purge { allow 127.0.0.1 } }; reverse_proxy "+o.addr)
	c := caddytest.Start(t, config)
	for round := range 6 { // apps start in a random order
		readyTier(t, c, 0)
		s.warm("app /", "/")
		readyTier(t, c, 1)
		require.NoError(t, caddy.Stop())

		loaded := make(chan error, 1)
		go func() { loaded <- c.Load(config) }()
		eventually(t, "a purge is answered", func() bool {
			req, _ := http.NewRequest("PURGE", s.url+"/", nil)
			if round%2 == 1 {
				req, _ = http.NewRequest(http.MethodPost, c.AdminURL+"/cache/purge", strings.NewReader(`{"all": true}`))
			}
			resp, err := s.client.Do(req)
			return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
		})
		require.NoError(t, <-loaded)
	}
	readyTier(t, c, 0)
	s.expect(false, "app /", "/")
}

func TestAReloadResizesSwitchesOrRemovesTheDisk(t *testing.T) {
	s, first, second := newSite(t), t.TempDir(), t.TempDir()
	own := s.block("cache; reverse_proxy " + named(t, "app").addr)
	c := caddytest.Start(t, global("disk "+first+" 8MiB")+own)
	readyTier(t, c, 0)
	s.warm("app /", "/")
	readyTier(t, c, 1)

	require.NoError(t, c.Load(global("policy lru; disk "+first+"/. 16MiB")+own))
	tier := readyTier(t, c, 0)
	assert.EqualValues(t, 16<<20, tier.MaxBytes)
	assert.EqualValues(t, 1, tier.Writes)
	assert.Equal(t, 1, tier.Entries)

	require.NoError(t, c.Load(global("disk "+second+" 8MiB")+own))
	assert.Zero(t, readyTier(t, c, 0).Entries)
	assert.False(t, isLocked(t, first))
	s.expect(true, "app /", "/")

	require.NoError(t, c.Load(own))
	assert.Empty(t, stats(t, c).Tiers)
	assert.False(t, isLocked(t, second))
	s.expect(true, "app /", "/")
}

func TestAFailedReloadLeavesTheDiskWorking(t *testing.T) {
	s, o, first, second := newSite(t), named(t, "app"), t.TempDir(), t.TempDir()
	own := s.block("cache; reverse_proxy " + o.addr)
	c := caddytest.Start(t, global("disk "+first+" 8MiB")+own)

	for _, dir := range []string{first, second, first, second} { // apps start in a random order
		require.ErrorContains(t, c.Load(global("disk "+dir+" 2MiB")+lines(o.URL+" { respond taken }")), "address already in use")
	}
	assert.False(t, isLocked(t, second))

	other, err := disk.Open(disk.Config{Dir: second, MaxSize: 8 << 20})
	require.NoError(t, err)
	defer other.Close()
	err = c.Load(global("disk "+second+" 2MiB") + own)
	assert.ErrorContains(t, err, second)
	assert.ErrorContains(t, err, "another")

	assert.EqualValues(t, 8<<20, readyTier(t, c, 0).MaxBytes)
	s.warm("app /", "/")
	assert.Equal(t, 1, readyTier(t, c, 1).Entries)
}

func TestRedisStaysOpenOverAReloadAndKeepsItsPassword(t *testing.T) {
	const password = "open-sesame"
	t.Setenv("REDIS_PASSWORD", password)
	s, server := newSite(t), redistest.StartWith(t, redistest.Options{Password: password})
	own := s.block("cache; reverse_proxy " + named(t, "app").addr)
	config := global("redis redis://:{env.REDIS_PASSWORD}@"+server.Addr) + own
	c := caddytest.Start(t, config)
	readyTier(t, c, 0)
	s.warm("app /", "/")
	readyTier(t, c, 1)

	require.NoError(t, c.Load(config))
	assert.EqualValues(t, 1, readyTier(t, c, 0).Writes)
	s.expect(true, "app /", "/")

	require.NoError(t, caddy.Stop())
	require.NoError(t, c.Load(config))
	readyTier(t, c, 0)
	assert.Contains(t, s.expect(true, "app /", "/").Header.Get("Cache-Status"), "detail=redis")

	require.NoError(t, c.Load(config))
	server.Kill()
	eventually(t, "the failure is logged", func() bool {
		s.get("/cold")
		return strings.Contains(c.Log(), "Redis is failing")
	})
	shown := c.Log() + string(c.AdminGet("/cache/stats")) + string(c.AdminGet("/metrics"))
	for _, url := range []string{"redis://:%s@host:port", "http://:%s@host", "redis://:%s@host {\nurl x\n}", "redis://:{%s}@host", "redis://:%s/x@host"} {
		err := c.Load(global("redis " + fmt.Sprintf(url, password)))
		require.Error(t, err, url)
		shown += err.Error()
	}
	assert.NotContains(t, shown+c.Log(), password)

	require.NoError(t, c.Load(own))
	s.expect(true, "app /", "/")
}

func TestAddingOrChangingRedisKeepsMemory(t *testing.T) {
	s := newSite(t)
	own := s.block("cache; reverse_proxy " + named(t, "app").addr)
	c := caddytest.Start(t, own)
	s.warm("app /", "/")
	url := redistest.Start(t).URL()
	for _, url := range []string{url, url + "?timeout=1s"} {
		require.NoError(t, c.Load(global("redis "+url)+own))
		readyTier(t, c, 0)
		s.expect(true, "app /", "/")
	}
}
