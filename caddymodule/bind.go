package caddymodule

import (
	"fmt"
	"maps"
	"slices"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/intercept"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/reverseproxy"
)

// bindHandlers pairs the handlers that Caddy set up with those that the route check found in the
// JSON. Both are listed in the same order.
func (a *App) bindHandlers() error {
	for name, server := range a.servers {
		handlers, hosts := handlersOf(server), a.hosts[name]
		if len(handlers) != len(hosts) {
			return fmt.Errorf("server %s has %d cache handlers, but its config shows %d", name, len(handlers), len(hosts))
		}
		for i, h := range handlers {
			if err := h.bind(hosts[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func handlersOf(server *caddyhttp.Server) []*Handler {
	found := append(handlersIn(server.Routes), handlersInErrors(server.Errors)...)
	for _, name := range slices.Sorted(maps.Keys(server.NamedRoutes)) {
		found = append(found, handlersIn(caddyhttp.RouteList{*server.NamedRoutes[name]})...)
	}
	return found
}

func handlersIn(list caddyhttp.RouteList) (found []*Handler) {
	for _, route := range list {
		for _, handler := range route.Handlers {
			switch h := handler.(type) {
			case *Handler:
				found = append(found, h)
			case *caddyhttp.Subroute:
				found = append(append(found, handlersIn(h.Routes)...), handlersInErrors(h.Errors)...)
			case *reverseproxy.Handler:
				found = append(found, handlersInResponses(h.HandleResponse)...)
			case *intercept.Intercept:
				found = append(found, handlersInResponses(h.HandleResponse)...)
			}
		}
	}
	return found
}

func handlersInErrors(config *caddyhttp.HTTPErrorConfig) []*Handler {
	if config == nil {
		return nil
	}
	return handlersIn(config.Routes)
}

func handlersInResponses(responses []caddyhttp.ResponseHandler) (found []*Handler) {
	for _, response := range responses {
		found = append(found, handlersIn(response.Routes)...)
	}
	return found
}
