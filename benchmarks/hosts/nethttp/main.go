// Command nethttp is the net/http contender of the load runs. Its admin address has the paths
// that Caddy's has: /cache/stats, /debug/vars and /debug/pprof/.
package main

import (
	"encoding/json"
	_ "expvar"
	"flag"
	"log"
	"net/http"
	"net/http/httputil"
	_ "net/http/pprof"
	"net/url"
	"sync"

	"github.com/hotset/hotset/benchmarks/internal/site"
	"github.com/hotset/hotset/cache"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "`address` of the site")
	admin := flag.String("admin", "127.0.0.1:2019", "`address` of the counters and profiles")
	behind := flag.String("handler", "origin", "fixed, origin, or the address of an origin to proxy to")
	maxSize := flag.Int64("max-size", 0, "`bytes` of cache in front of the handler; 0 is no cache")
	flag.Parse()

	h := handler(*behind)
	if *maxSize > 0 {
		c, err := cache.New(cache.Config{MaxSize: *maxSize})
		if err != nil {
			log.Fatal(err)
		}
		h = c.Middleware(h)
		http.HandleFunc("/cache/stats", func(w http.ResponseWriter, _ *http.Request) {
			_ = json.NewEncoder(w).Encode(c.Stats()) // it fails only if the client has left
		})
	}
	go func() { log.Fatal(http.ListenAndServe(*admin, nil)) }()
	log.Fatal(http.ListenAndServe(*listen, h))
}

func handler(name string) http.Handler {
	switch name {
	case "fixed":
		return site.Fixed(nil)
	case "origin":
		return http.HandlerFunc(site.Origin)
	}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: name})
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 256}
	proxy.BufferPool = &buffers{sync.Pool{New: func() any { return new(buffer) }}}
	return proxy
}

type buffer [32 << 10]byte

// buffers spares the proxy an allocation for each response, as Caddy's does.
type buffers struct{ pool sync.Pool }

func (b *buffers) Get() []byte  { return b.pool.Get().(*buffer)[:] }
func (b *buffers) Put(p []byte) { b.pool.Put((*buffer)(p)) }
