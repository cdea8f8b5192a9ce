package admin_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hotset/hotset/cache"
	"github.com/hotset/hotset/cache/disk"
	"github.com/hotset/hotset/internal/reason"
	"github.com/hotset/hotset/policy"
)

// The stories share one browser, which is slow to start.
func TestDashboard(t *testing.T) {
	chromium := startBrowser(t)
	for name, story := range map[string]func(*testing.T, context.Context){
		"fills as traffic comes":        fillsAsTrafficComes,
		"keeps URLs and tags as text":   keepsURLsAndTagsAsText,
		"purges by keyboard":            purgesByKeyboard,
		"shows tiers and their trouble": showsTiersAndTheirTrouble,
		"outlives the server":           outlivesTheServer,
		"polls sparingly":               pollsSparingly,
	} {
		t.Run(name, func(t *testing.T) { story(t, chromium) })
	}
}

func fillsAsTrafficComes(t *testing.T, chromium context.Context) {
	s := newSite(t, cache.Config{MaxSize: 16 << 20})
	b := openDashboard(chromium, s)
	b.shows("main", "No requests to chart", "Too few samples", "No request has reached", "Nothing is in memory", "0.0% full")
	b.gives("/NaN|undefined|null/.test(document.querySelector('main').textContent)", "false")

	s.visit("/news/1", "/news/1", "/news/1", "/news/1", "/cart")
	b.advance(time.Minute)
	b.shows("#totals", "60.0%", "3 hits, 2 misses")
	b.shows("#history svg", "60.0% hits")
	b.shows("#memory", "of 16 MiB", "Window", "Protected", "Doorkeeper")
	b.shows("#reasons", "private", reason.Private.Advice().Why, reason.Private.Advice().Fix)
	b.shows("#top", "http://example.com/news/1")

	// Large responses are the likeliest to be sampled.
	for i := 0; !s.cache.Stats().Sizing.Enough; i++ {
		require.Less(t, i, 500, "the samples never suffice")
		for j := range 100 {
			s.visit(fmt.Sprint("/video/", j))
		}
	}
	b.advance(time.Minute)
	b.shows("#sizing svg", "4 MiB", "64 MiB")
	b.shows("#sizing", "LRU would give")
}

func keepsURLsAndTagsAsText(t *testing.T, chromium context.Context) {
	s := newSite(t, cache.Config{})
	s.visit(markupTarget, markupTarget, "/news/"+strings.Repeat("long", 1000))
	b := openDashboard(chromium, s)
	b.shows("#top", s.stored("?sort=hits")[0], "<img/src=x")
	b.press("#top button", kb.Enter)
	b.shows("#explanation", "Last decision: stored", "probably seen", "Tags"+markupTag, "text/html; a="+markupTag)
	b.gives("document.images.length + document.title", "0hotset")

	b.do(chromedp.EmulateViewport(340, 700))
	defer b.do(chromedp.ResetViewport())
	b.gives("document.documentElement.scrollWidth <= 340", "true")
	for scheme, color := range map[string]string{"light": "rgb(245, 244, 241)", "dark": "rgb(19, 20, 23)"} {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
		require.NoError(t, err)
		b.gives("getComputedStyle(document.body).backgroundColor", color)
	}
}

func purgesByKeyboard(t *testing.T, chromium context.Context) {
	s := newSite(t, cache.Config{})
	s.visit("/news/1", "/news/2", "/shop/1")
	b := openDashboard(chromium, s)
	b.failsRequests = true

	b.press("#purge-items", "shop"+kb.Tab+kb.Tab+kb.Enter)
	b.shows("#purged", "Nothing was purged", `url "shop" is invalid`)
	b.press("#purge-kind", kb.ArrowDown+kb.ArrowDown+kb.Tab+kb.Tab+" "+kb.Tab+kb.Enter)
	b.shows("#purged", "Marked 1 entry as stale")
	b.shows("#top", "stale")

	// The dialog opens on Cancel, so a second Enter purges nothing.
	b.press("#purge-kind", kb.End+kb.Tab+" "+kb.Tab+kb.Enter)
	b.gives("document.activeElement.id", "confirm-no")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.gives("document.querySelector('dialog').open", "false")
	assert.Equal(t, 2, b.asked("purge"))

	b.do(chromedp.KeyEvent(kb.Enter + kb.Tab + kb.Enter))
	b.shows("#purged", "Purged 3 entries")
	b.shows("#top", "Nothing is in memory")
}

func showsTiersAndTheirTrouble(t *testing.T, chromium context.Context) {
	shared, server := redisTier(t)
	local, err := disk.Open(disk.Config{Dir: t.TempDir(), MaxSize: 8 << 20, Logger: quiet})
	require.NoError(t, err)
	t.Cleanup(func() { local.Close() })
	s := newSite(t, cache.Config{Policy: policy.LRU, Tiers: []cache.Tier{local, shared}})
	b := openDashboard(chromium, s)
	b.shows("#tiers", "Disk tier", "of 8 MiB", "Redis tier")
	b.shows("#memory", "under lru")

	server.Kill()
	b.press("#purge-kind", kb.ArrowDown+kb.ArrowDown+kb.Tab+"a"+kb.Tab+kb.Tab+kb.Enter)
	b.shows("#purged", "Purged 0 entries", "the purge is incomplete")
	require.Eventually(t, func() bool { return s.cache.Stats().Tiers[1].Problem != "" }, patience, 10*time.Millisecond)
	b.advance(time.Minute)
	b.shows("#tiers", "degraded", "Pending purges1")
	b.gives("document.querySelector('#tiers .notice').textContent !== ''", "true")
}

func outlivesTheServer(t *testing.T, chromium context.Context) {
	s := newSite(t, cache.Config{})
	s.visit("/news/1", "/news/1")
	b := openDashboard(chromium, s)
	b.failsRequests = true
	b.idle()

	s.server.Close()
	b.advance(time.Minute)
	b.shows("#outage", "The server does not answer", "These figures are from")
	b.shows("#totals", "1 hit, 1 miss")
	b.press("#purge-items", "a"+kb.Tab+kb.Tab+kb.Enter)
	b.shows("#purged", "The purge was not confirmed")

	listener, err := net.Listen("tcp", s.server.Listener.Addr().String())
	require.NoError(t, err)
	again := &httptest.Server{Listener: listener, Config: &http.Server{Handler: s.server.Config.Handler}}
	again.Start()
	defer again.Close()
	b.advance(5 * time.Second)
	b.shows("#status", "Live")
	b.shows("#top", "/news/1")
}

func pollsSparingly(t *testing.T, chromium context.Context) {
	b := openDashboard(chromium, newSite(t, cache.Config{}))
	b.advance(30 * time.Second)
	b.idle()
	assert.Equal(t, 2, b.asked("stats"))
	assert.Equal(t, 1, b.asked("entries"))

	window, err := chromedp.Call(b.ctx, browser.GetWindowForTarget, browser.GetWindowForTargetParams{})
	require.NoError(t, err)
	setWindow := func(bounds browser.Bounds, visibility string) {
		_, err := chromedp.Call(b.ctx, browser.SetWindowBounds, browser.SetWindowBoundsParams{WindowID: window.WindowID, Bounds: &bounds})
		require.NoError(t, err)
		b.gives("document.visibilityState", visibility)
	}
	setWindow(browser.Bounds{WindowState: browser.WindowStateMinimized}, "hidden")
	b.advance(time.Hour)
	b.gives("pendingTimers() === 0", "true")
	assert.Equal(t, 1, b.asked("entries"))

	setWindow(browser.Bounds{WindowState: browser.WindowStateNormal}, "visible")
	b.idle()
	assert.Equal(t, 3, b.asked("stats"))
	assert.Equal(t, 2, b.asked("entries"))
}
