package caddymodule

import (
	"context"
	"log/slog"
)

// relay logs through the handler that it returns at the time. A connection to Redis outlives the
// config that opened it, and that config's logs.
type relay func() slog.Handler

func (r relay) Enabled(ctx context.Context, level slog.Level) bool { return r().Enabled(ctx, level) }

func (r relay) Handle(ctx context.Context, record slog.Record) error { return r().Handle(ctx, record) }

func (r relay) WithAttrs(attrs []slog.Attr) slog.Handler {
	return relay(func() slog.Handler { return r().WithAttrs(attrs) })
}

func (r relay) WithGroup(name string) slog.Handler {
	return relay(func() slog.Handler { return r().WithGroup(name) })
}
