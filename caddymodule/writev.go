package caddymodule

import (
	"net"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"

	"github.com/hotset/hotset/writev"
)

func init() {
	caddy.RegisterModule(writevListener{})
}

// writevListener is the listener wrapper that sends a plain HTTP/1.1 response's header and body
// in one system call. It does nothing for TLS.
type writevListener struct{}

// CaddyModule returns the Caddy module information.
func (writevListener) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "caddy.listeners.writev", New: func() caddy.Module { return new(writevListener) }}
}

// UnmarshalCaddyfile reads the wrapper's name. It has no options.
func (*writevListener) UnmarshalCaddyfile(d *caddyfile.Dispenser) error {
	if d.Next(); d.NextArg() || d.NextBlock(0) {
		return d.Errf("writev takes no options, got %q", d.Val())
	}
	return nil
}

// WrapListener wraps the listener's TCP connections.
func (*writevListener) WrapListener(l net.Listener) net.Listener { return writev.Listener(l) }

// Interface guards
var (
	_ caddy.ListenerWrapper = (*writevListener)(nil)
	_ caddyfile.Unmarshaler = (*writevListener)(nil)
)
