package cache_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/hotset/hotset/cache"
)

func get(h http.Handler, url string, cookies ...string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, url, nil)
	r.Header["Cookie"] = cookies
	h.ServeHTTP(w, r)
	return w
}

func Example() {
	c, err := cache.New(cache.Config{MaxSize: 64 << 20})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	site := c.Middleware(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Cache-Control", "max-age=60")
		fmt.Fprintln(w, "hello")
	}))

	fmt.Println(get(site, "/").Header().Get("Cache-Status"))
	fmt.Println(get(site, "/").Header().Get("Cache-Status"))
	// Output:
	// hotset; fwd=uri-miss; stored
	// hotset; hit; ttl=60
}

// A lifetime that the origin did not give applies to anonymous requests only.
func ExampleCache_Route() {
	c, err := cache.New(cache.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	route, err := c.Route(cache.Rules{TTL: 5 * time.Minute})
	if err != nil {
		log.Print(err)
		return
	}
	site := route.Middleware(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "hello")
	}))

	get(site, "/")
	fmt.Println(get(site, "/").Header().Get("Cache-Status"))
	fmt.Println(get(site, "/", "session=1").Header().Get("Cache-Status"))
	// Output:
	// hotset; hit; ttl=300
	// hotset; fwd=uri-miss; detail=credentials
}
