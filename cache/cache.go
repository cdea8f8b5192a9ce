package cache

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hotset/hotset/internal/clock"
	"github.com/hotset/hotset/internal/spool"
	"github.com/hotset/hotset/internal/store"
)

// tidyInterval is how often dead entries and abandoned fills are cleared away.
const tidyInterval = 15 * time.Second

// Cache is a store of responses. It is safe for concurrent use.
type Cache struct {
	config atomic.Pointer[Config] // with its defaults filled in
	closed atomic.Bool
	store  *store.Store
	counts *counters

	fetches    *registry
	budget     *spool.Budget
	memo       *memo
	toCompress chan compression

	plain  *Route        // the one behind Middleware
	scopes atomic.Uint64 // numbers the scopes that have no name

	configMu sync.Mutex
	stop     context.CancelFunc
	workers  sync.WaitGroup
}

// New returns an empty cache. Call [Cache.Close] when done with it.
func New(config Config) (*Cache, error) {
	if err := config.Validate(); err != nil {
		return nil, fmt.Errorf("cache: %w", err)
	}
	config = config.withDefaults()
	entries, err := store.New(config.policy())
	if err != nil {
		return nil, fmt.Errorf("cache: %w", err)
	}
	c := &Cache{
		store:      entries,
		counts:     newCounters(),
		fetches:    newRegistry(),
		budget:     new(spool.Budget),
		memo:       newMemo(config.memos()),
		toCompress: make(chan compression, compressionQueue),
	}
	c.apply(config)
	c.plain = c.newRoute(Rules{})

	ctx, stop := context.WithCancel(context.Background())
	c.stop = stop
	c.workers.Go(func() { c.tidy(ctx) })
	c.workers.Go(func() { c.compress(ctx) })
	return c, nil
}

// Reconfigure changes the sizes, the policy or the logger of a running cache. It keeps the
// counters, and the entries that still fit.
func (c *Cache) Reconfigure(config Config) error {
	if err := config.Validate(); err != nil {
		return fmt.Errorf("cache: %w", err)
	}
	config = config.withDefaults()
	c.configMu.Lock()
	defer c.configMu.Unlock()
	if err := c.store.Reconfigure(config.policy()); err != nil {
		return fmt.Errorf("cache: %w", err)
	}
	c.apply(config)
	return nil
}

func (c *Cache) apply(config Config) {
	c.budget.SetLimit(config.fillBudget())
	c.memo.resize(config.memos())
	c.config.Store(&config)
}

// Close stops the cache's background work. Requests that are under way finish, and later ones go
// straight to their origin.
func (c *Cache) Close() error {
	c.closed.Store(true)
	c.stop()
	c.workers.Wait()
	for _, f := range c.fetches.fills() {
		f.cancelIfAbandoned(0)
	}
	return nil
}

// Middleware puts the cache in front of a handler, with the zero [Rules].
func (c *Cache) Middleware(next http.Handler) http.Handler {
	return c.plain.Middleware(next)
}

func (c *Cache) tidy(ctx context.Context) {
	ticker := time.NewTicker(tidyInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		c.store.Reclaim(clock.Now())
		for _, f := range c.fetches.fills() {
			f.cancelIfAbandoned(abandonAfter)
		}
	}
}
