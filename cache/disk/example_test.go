package disk_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/hotset/hotset/cache"
	"github.com/hotset/hotset/cache/disk"
)

// A page that was requested twice is still a hit after a restart.
func Example() {
	dir, err := os.MkdirTemp("", "cache")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	origin := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Println("the origin is asked")
		w.Header().Set("Cache-Control", "max-age=3600")
		io.WriteString(w, "hello")
	})
	run := func() {
		d, err := disk.Open(disk.Config{Dir: dir, MaxSize: 1 << 30})
		if err != nil {
			log.Fatal(err)
		}
		defer d.Close()
		c, err := cache.New(cache.Config{Tiers: []cache.Tier{d}})
		if err != nil {
			log.Fatal(err)
		}
		defer c.Close()

		for range 2 {
			w := httptest.NewRecorder()
			c.Middleware(origin).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
			fmt.Println(w.Body)
		}
	}
	run()
	fmt.Println("restart")
	run()
	// Output:
	// the origin is asked
	// hello
	// hello
	// restart
	// hello
	// hello
}
