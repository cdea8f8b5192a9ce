package caddymodule

import (
	"github.com/caddyserver/caddy/v2"

	"github.com/hotset/hotset/cache"
)

// stores holds the process's one store for as long as any config uses it. A new config is set up
// before the old one is cleaned up, so a reload never finds it empty.
var stores = caddy.NewUsagePool()

type pooledStore struct{ *cache.Cache }

func (s pooledStore) Destruct() error { return s.Close() }

// acquireStore uses config only if there is no store yet.
func acquireStore(config cache.Config) (*cache.Cache, error) {
	value, _, err := stores.LoadOrNew(appID, func() (caddy.Destructor, error) {
		c, err := cache.New(config)
		return pooledStore{c}, err
	})
	if err != nil {
		return nil, err
	}
	return value.(pooledStore).Cache, nil
}

func releaseStore() error {
	_, err := stores.Delete(appID)
	return err
}

// currentStore returns nil if no config uses the cache.
func currentStore() (c *cache.Cache) {
	stores.Range(func(_, value any) bool {
		c = value.(pooledStore).Cache
		return false
	})
	return c
}
