package cli

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"time"

	"github.com/spf13/cobra"
)

func dashboardCommand(api *client) *cobra.Command {
	var port uint16
	cmd := &cobra.Command{
		Use:   "dashboard",
		Short: "Serves the dashboard to a browser on this machine, until interrupted",
		Long: `Prints the address of the dashboard, and serves it on 127.0.0.1 until interrupted.
Caddy's admin endpoint itself refuses an address typed into a browser, which names no origin.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return serveDashboard(cmd, api, port) },
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "The port to listen on, in place of a free one")
	return cmd
}

func serveDashboard(cmd *cobra.Command, api *client, port uint16) error {
	if _, err := api.call(cmd.Context(), request{method: http.MethodGet, route: "stats"}); err != nil {
		return err
	}
	admin, err := api.endpoint()
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(port)})
	if err != nil {
		return err
	}
	// The admin endpoint may be a socket that the machine's other users cannot open.
	folder := "/" + rand.Text() + "/"
	server := &http.Server{Handler: relay(admin, folder), ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(cmd.Context(), func() { _ = server.Close() })()
	_, _ = fmt.Fprintf(cmd.OutOrStdout(), "http://%s%sdashboard\n", listener.Addr(), folder)
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

var dashboardRoutes = []string{"dashboard", "stats", "history", "entries", "explain", "purge"}

// relay passes on the cache's own routes, and nothing else of the admin API. Folder is a secret, so
// another site's page cannot reach them.
func relay(admin *endpoint, folder string) http.Handler {
	proxy := &httputil.ReverseProxy{Transport: admin, Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL = admin.origin.ResolveReference(&url.URL{Path: "/cache/" + path.Base(r.In.URL.Path)})
		r.Out.URL.RawQuery, r.Out.Host = r.In.URL.RawQuery, ""
		r.Out.Header = http.Header{"Content-Type": r.In.Header["Content-Type"]}
	}}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		dir, route := path.Split(r.URL.Path)
		if subtle.ConstantTimeCompare([]byte(dir), []byte(folder)) != 1 || !slices.Contains(dashboardRoutes, route) {
			http.NotFound(w, r)
			return
		}
		proxy.ServeHTTP(w, r)
	})
}
