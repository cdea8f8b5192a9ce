package redis_test

import (
	"fmt"
	"log"
	"net/http"

	"github.com/hotset/hotset/cache"
	"github.com/hotset/hotset/cache/redis"
)

func Example() {
	shared, err := redis.Open(redis.Config{URL: "redis://127.0.0.1:6379/0?prefix=shop"})
	if err != nil {
		log.Fatal(err)
	}
	defer shared.Close()

	c, err := cache.New(cache.Config{Tiers: []cache.Tier{shared}})
	if err != nil {
		log.Print(err)
		return
	}
	defer c.Close()

	// Nodes share the entries of routes that have the same Scope.
	route, err := c.Route(cache.Rules{Scope: "shop"})
	if err != nil {
		log.Print(err)
		return
	}
	log.Print(http.ListenAndServe("127.0.0.1:8080", route.Middleware(http.FileServer(http.Dir("public")))))
}

func ExampleConfig_Validate() {
	fmt.Println(redis.Config{URL: "redis+cluster://10.0.0.1?addr=10.0.0.2&timeout=50ms"}.Validate())
	fmt.Println(redis.Config{URL: "redis://10.0.0.1?timeout=50"}.Validate())
	// Output:
	// <nil>
	// parameter timeout: expected a duration between 1ms and 10s
}
