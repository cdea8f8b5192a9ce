package caddymodule

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/caddyserver/caddy/v2"

	"github.com/hotset/hotset/cache"
)

func init() {
	caddy.RegisterModule(adminAPI{})
}

// adminAPI serves /cache/ on the admin endpoint. Caddy sets it up before any app, so it looks for
// the store on each request.
type adminAPI struct{}

// CaddyModule returns the Caddy module information.
func (adminAPI) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "admin.api.hotset", New: func() caddy.Module { return new(adminAPI) }}
}

// Routes implements [caddy.AdminRouter].
func (adminAPI) Routes() []caddy.AdminRoute {
	return []caddy.AdminRoute{
		adminRoute(http.MethodGet, "/cache/stats", serveStats),
	}
}

func adminRoute(method, path string, serve func(http.ResponseWriter, *http.Request, *cache.Cache) error) caddy.AdminRoute {
	return caddy.AdminRoute{Pattern: path, Handler: caddy.AdminHandlerFunc(func(w http.ResponseWriter, r *http.Request) error {
		if r.Method != method {
			w.Header().Set("Allow", method)
			return caddy.APIError{HTTPStatus: http.StatusMethodNotAllowed, Err: fmt.Errorf("method is %s, expected %s", r.Method, method)}
		}
		store := currentStore()
		if store == nil {
			return caddy.APIError{HTTPStatus: http.StatusNotFound, Err: errors.New("the running config has no cache")}
		}
		return serve(w, r, store.Cache)
	})}
}

func serveStats(w http.ResponseWriter, _ *http.Request, store *cache.Cache) error {
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(store.Stats())
}

var _ caddy.AdminRouter = adminAPI{}
