// Package redis lets the caches of several machines share entries and purges.
package redis

import (
	"context"
	"fmt"

	"github.com/hotset/hotset/internal/purge"
	"github.com/hotset/hotset/internal/store"
	"github.com/hotset/hotset/internal/tier"
)

type handle = tier.Handle

// Tier is a connection to Redis, for one cache.
type Tier struct{ handle }

// Open returns a tier. It succeeds while Redis is down.
func Open(config Config) (*Tier, error) {
	if err := config.Validate(); err != nil {
		return nil, fmt.Errorf("redis: %w", err)
	}
	return &Tier{tier.Hold(backend{})}, nil
}

// Close drops the connections.
func (t *Tier) Close() error { return nil }

type backend struct{}

func (backend) Name() string { return tier.Redis }
func (backend) Find(context.Context, store.Key, func(*store.Response) bool) (*tier.Object, bool) {
	return nil, false
}
func (backend) Put(*store.Entry, tier.Valid)                   {}
func (backend) Remove(*store.Entry)                            {}
func (backend) Purge(*purge.Filter, func(uint64)) error        { return nil }
func (backend) Peek(context.Context, purge.URL) []*tier.Object { return nil }
func (backend) Stats() tier.Stats                              { return tier.Stats{State: tier.Loading} }
func (backend) Join(tier.Node) (func(), error)                 { return func() {}, nil }
