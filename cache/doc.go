// Package cache is a shared HTTP cache (RFC 9111) as net/http middleware.
//
//	c, err := cache.New(cache.Config{MaxSize: 256 << 20})
//	if err != nil { ... }
//	defer c.Close()
//	http.ListenAndServe(addr, c.Middleware(handler))
//
// A [Cache] is one store with one byte limit. A [Route] is a set of [Rules] for using it.
//
// Put authentication and other access rules outside the middleware: a hit does not run the handler
// inside it. That handler may run on a goroutine of its own, and go on after its client has left,
// so it must not use values from the request's context that are recycled when the request ends.
// So wrap a whole router, not a route inside gin or echo. Inside chi it is safe, but a request that
// starts a refresh then keeps its connection busy until that is done.
//
// # Reading the source
//
//	Setting up     cache, config, rules, preset, route, scopes, host
//	The request    serve (start here), classify, exchange, pass, passwriter
//	Answering      reply, body, report, fields, compress
//	Waiting        collapse, lead, registry, memo
//	Fetching       fill, crew, fillwriter, audience, answer, fetch, commit, recycled
//	Tiers          tiers, tierread, tierwrite, spill
//	Slices         slice, splice
//	Purging        purge, sitepurge, invalidate, watch
//	Looking in     stats, counters, history, sizing, entries, explain
package cache
