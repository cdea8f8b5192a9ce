package routes

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
)

// These types mirror the JSON of Caddy's http app, as far as routing goes.

type server struct {
	Listen []string         `json:"listen"`
	Routes []route          `json:"routes"`
	Errors errorRoutes      `json:"errors"`
	Named  map[string]route `json:"named_routes"`

	Proxies        json.RawMessage `json:"trusted_proxies"`
	UnixProxies    bool            `json:"trusted_proxies_unix"`
	StrictProxies  int             `json:"trusted_proxies_strict"`
	AddressHeaders []string        `json:"client_ip_headers"`
}

type errorRoutes struct {
	Routes []route `json:"routes"`
}

type route struct {
	Group    string       `json:"group"`
	Match    []matcherSet `json:"match"`
	Handle   []*handler   `json:"handle"`
	Terminal bool         `json:"terminal"`
}

type matcherSet map[string]json.RawMessage

// response is one handle_response block.
type response struct {
	Match  json.RawMessage `json:"match"`
	Status json.RawMessage `json:"status_code"`
	Routes []route         `json:"routes"`
}

type handler struct {
	name      string
	fields    map[string]json.RawMessage // without the nested routes
	routes    []route
	errors    errorRoutes
	responses []response
}

func (h *handler) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, &h.fields); err != nil {
		return err
	}
	h.name = decode[string](h.fields["handler"])
	switch h.name {
	case "subroute":
		h.routes = decode[[]route](h.fields["routes"])
		if h.routes != nil { // Caddy sets up the error routes of no other subroute
			h.errors = decode[errorRoutes](h.fields["errors"])
		}
	case "reverse_proxy", "intercept":
		h.responses = decode[[]response](h.fields["handle_response"])
		delete(h.fields, "handle_response")
	}
	return nil
}

// decode returns what fits a T. Caddy rejects a config with the wrong shape, in better words.
func decode[T any](data json.RawMessage) (v T) {
	_ = json.Unmarshal(data, &v)
	return v
}

// encode is for values that were decoded from JSON, and so cannot fail.
func encode[T any](v T) json.RawMessage {
	data, _ := json.Marshal(v)
	return data
}

// canonical sorts the keys of objects and drops white space and needless escapes.
func canonical(data json.RawMessage) json.RawMessage {
	return encode(decode[any](data))
}

// handlers is r.Handle without nulls.
func (r route) handlers() []*handler {
	return slices.DeleteFunc(slices.Clone(r.Handle), func(h *handler) bool { return h == nil })
}

// caches lists the server's cache handlers in the order that [Report] promises.
func (s server) caches() []*handler {
	found := cachesIn(cachesIn(nil, s.Routes), s.Errors.Routes)
	for _, name := range slices.Sorted(maps.Keys(s.Named)) {
		found = cachesIn(found, []route{s.Named[name]})
	}
	return found
}

func cachesIn(found []*handler, list []route) []*handler {
	for _, r := range list {
		for _, h := range r.handlers() {
			if h.name == cacheHandler {
				found = append(found, h)
			}
			found = cachesIn(cachesIn(found, h.routes), h.errors.Routes)
			for _, res := range h.responses {
				found = cachesIn(found, res.Routes)
			}
		}
	}
	return found
}

const cacheHandler = "hotset"

// standard are the handlers whose effects are known here. Any other is a plugin.
var standard = []string{
	cacheHandler, "acme_server", "authentication", "copy_response", "copy_response_headers", "encode", "error",
	"file_server", "headers", "intercept", "invoke", "log_append", "map", "metrics", "push", "request_body",
	"reverse_proxy", "rewrite", "static_response", "subroute", "templates", "timeouts", "tracing", "vars",
}

func (h *handler) isPlugin() bool { return !slices.Contains(standard, h.name) }

// holds reports whether a plugin's settings have a handler of that name in them.
func (h *handler) holds(name string) bool {
	for _, value := range h.fields {
		if bytes.Contains(encode(value), []byte(`"handler":"`+name+`"`)) {
			return true
		}
	}
	return false
}

// answers reports whether h never calls the handler after it.
func (h *handler) answers() bool {
	switch h.name {
	case "error", "metrics", "copy_response":
		return true
	case "static_response":
		return string(bytes.Trim(h.fields["status_code"], `"`)) != "103"
	case "file_server":
		return !decode[bool](h.fields["pass_thru"])
	case "reverse_proxy":
		return !slices.ContainsFunc(h.responses, response.continues)
	case "subroute":
		return answers(h.routes) && (h.errors.Routes == nil || answers(h.errors.Routes))
	}
	return false
}

func (r route) answers() bool {
	return r.Terminal || slices.ContainsFunc(r.handlers(), (*handler).answers)
}

// answers reports whether no request gets past list.
func answers(list []route) bool {
	leaky := map[string]bool{} // groups with a route that lets requests go on
	for _, r := range list {
		switch {
		case !r.answers():
			leaky[r.Group] = r.Group != ""
		case len(r.Match) == 0 && !leaky[r.Group]:
			return true
		}
	}
	return false
}

// continues reports whether the request may go on to the handler after the proxy.
func (r response) continues() bool {
	return len(r.Routes) > 0 && !answers(r.Routes)
}

// isForwardAuth reports whether h asks an upstream whether the request may go on.
func (h *handler) isForwardAuth() bool {
	return h.name == "reverse_proxy" && slices.ContainsFunc(h.responses, func(r response) bool {
		statuses := decode[map[string][]int](r.Match)["status_code"]
		onSuccess := len(statuses) == 0 || slices.ContainsFunc(statuses, func(s int) bool { return s == 2 || s/100 == 2 })
		return r.continues() && (onSuccess || h.fields["rewrite"] != nil)
	})
}

// directive is the name by which a Caddyfile's author knows h.
func (h *handler) directive() string {
	if h.isForwardAuth() {
		return "forward_auth"
	}
	return cmp.Or(map[string]string{
		"authentication":  "authentication (basic_auth)",
		"static_response": "respond",
	}[h.name], h.name)
}
