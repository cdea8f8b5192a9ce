package cache_test

import (
	"net/http"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/hotset/hotset/cache"
)

func TestPastTheLimitsOnWaitersAndFillsARequestBypassesAtOnce(t *testing.T) {
	const limit = 10_000
	for name, c := range map[string]struct {
		clients int
		path    func(i int) string
	}{
		"waiters": {1 + limit, func(int) string { return "/" }},
		"fills":   {limit, func(i int) string { return string(pathOf(nil, i)) }},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				gate, quick := make(chan struct{}), page(1)
				h := newCache(t, cache.Config{}).Middleware(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					if r.Header.Get("X-Quick") == "" {
						<-gate
					}
					quick.ServeHTTP(w, r)
				}))
				var clients sync.WaitGroup
				for i := range c.clients {
					clients.Go(func() { newVisitor().get(h, c.path(i)) })
				}
				synctest.Wait()

				late := newVisitor()
				late.r.Header.Set("X-Quick", "1")
				late.get(h, c.path(c.clients))
				assert.Equal(t, "hotset; fwd=bypass; detail=busy", late.w.header.Get("Cache-Status"))

				close(gate)
				clients.Wait()
				late.get(h, c.path(c.clients))
				assert.NotContains(t, late.w.header.Get("Cache-Status"), "busy")
			})
		})
	}
}
