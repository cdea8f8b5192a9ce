package routes

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// A past is what the handlers before a cache may have done to a request. A value is "personal"
// if two requests for one URL can differ in it.
type past struct {
	defined map[string]bool     // placeholders that were set, and whether they are personal
	mapped  map[string][]string // the inputs of each map destination, which is worked out when read
	guards  map[*guard]bool     // whether each guard's result is personal
	groups  map[string]bool     // whether it is personal that a route of the group has run
	headers []string            // request headers that were edited, as placeholders
	steered bool                // the URL is personal for now; the one that reaches the cache is in the key
	plugin  bool                // a handler may have set anything
	proxied bool
}

func newPast() past {
	return past{
		defined: map[string]bool{}, mapped: map[string][]string{},
		guards: map[*guard]bool{}, groups: map[string]bool{},
	}
}

// personal reports whether the placeholder is personal at this point.
func (p *past) personal(name string) bool {
	if inputs, ok := p.mapped[name]; ok {
		delete(p.mapped, name) // a map may name itself
		defer func() { p.mapped[name] = inputs }()
		if slices.ContainsFunc(inputs, p.personal) {
			return true
		}
	}
	switch sourceOf(name) {
	case fromConfig, fromChance:
		return false
	case fromURL:
		return p.steered
	case fromOrigin:
		return p.proxied && strings.HasPrefix(name, proxyHeaderPrefix) || strings.HasPrefix(name, "http.response.header.")
	case fromHandler:
		return p.defined[name] || p.plugin
	default:
		return true
	}
}

func (p *past) personalTest(t test) bool {
	return t.unknown || t.opaque || t.reads(fromChance) || slices.ContainsFunc(t.inputs, p.personal)
}

// note records the effect of a step before the cache.
func (a *analysis) note(s step) {
	if s.handler == nil {
		a.noteGuard(s.tested())
		return
	}
	h := s.handler
	chosen := slices.ContainsFunc(s.guards, func(g *guard) bool { return a.guards[g] })
	switch h.name {
	case "vars":
		a.noteVars(h, chosen)
	case "map":
		a.noteMap(h, chosen, s.certain())
	case "rewrite":
		a.steered = a.steered || chosen || slices.ContainsFunc(placeholders(encode(h.fields)), a.steers)
	case "headers":
		a.noteHeaders(s, chosen)
	case "reverse_proxy":
		a.proxied = true
	default:
		a.plugin = a.plugin || h.isPlugin()
	}
}

// steers leaves out try_files' result, which is as personal as its matcher.
func (p *past) steers(name string) bool {
	return !strings.HasPrefix(name, filePrefix) && p.personal(name)
}

func (p *past) noteGuard(g *guard) {
	// A HEAD request fills the cache as a GET does, so a choice between the two is personal.
	personal := g.kind != onMatch || p.groups[g.Group] || slices.ContainsFunc(tests(g.Match), func(t test) bool {
		return p.personalTest(t) || slices.Contains(t.inputs, methodName)
	})
	p.guards[g] = personal
	if g.Group != "" {
		p.groups[g.Group] = personal
	}
}

// variables returns what a vars handler sets.
func variables(h *handler) map[string]json.RawMessage {
	vars := maps.Clone(h.fields)
	delete(vars, "handler")
	return vars
}

func (p *past) noteVars(h *handler, chosen bool) {
	for key, value := range variables(h) {
		p.plugin = p.plugin || placeholders(key) != nil
		name := varsPrefix + key
		p.defined[name] = p.defined[name] || chosen || slices.ContainsFunc(placeholders(value), p.personal)
	}
}

// mapping returns the placeholders that a map handler reads and those that it defines.
func mapping(h *handler) (inputs, outputs []string) {
	inputs = placeholders(encode([]json.RawMessage{h.fields["source"], h.fields["mappings"], h.fields["defaults"]}))
	return inputs, placeholders(encode(h.fields["destinations"]))
}

func (a *analysis) noteMap(h *handler, chosen, certain bool) {
	inputs, outputs := mapping(h)
	for _, name := range outputs {
		a.defined[name] = a.defined[name] || chosen
		a.mapped[name] = append(a.mapped[name], inputs...)
	}
	if certain && !a.shared {
		config := maps.Clone(h.fields)
		delete(config, "handler")
		a.plan.Maps = append(a.plan.Maps, encode(config))
		a.carry(inputs)
	} else {
		add(&a.plan.Carry, outputs...)
	}
}

// noteHeaders keys on a request header that the config derives from something personal. What
// forward_auth copies is left out: it counts as credentials.
func (a *analysis) noteHeaders(s step, chosen bool) {
	ops := decode[headerOps](s.handler.fields["request"])
	a.headers = append(a.headers, ops.edited()...)
	if s.under(onResponse) {
		return
	}
	for field, names := range ops.written() {
		personal := slices.ContainsFunc(names, func(name string) bool {
			return a.personal(name) && !isBookkeeping(field, name)
		})
		if name := headerName(field); (chosen || personal) && sourceOf(name) != fromURL && !slices.Contains(bookkeeping, field) {
			add(&a.plan.Values, name)
		}
	}
}

// headerOps are the edits of request_header or header_up.
type headerOps struct {
	Add     map[string]json.RawMessage `json:"add"`
	Set     map[string]json.RawMessage `json:"set"`
	Replace map[string]json.RawMessage `json:"replace"`
	Delete  []string                   `json:"delete"`
}

// written returns the fields that get a value, each with the placeholders that go into it.
func (o headerOps) written() map[string][]string {
	fields := map[string][]string{}
	for _, ops := range []map[string]json.RawMessage{o.Add, o.Set, o.Replace} {
		for field, value := range ops {
			key := http.CanonicalHeaderKey(field)
			fields[key] = slices.Concat(fields[key], placeholders(field), placeholders(encode(value)))
		}
	}
	return fields
}

// anyHeader stands for the fields that a wildcard or a placeholder names.
const anyHeader = headerPrefix + "*"

// edited returns the placeholders of the fields that may change.
func (o headerOps) edited() []string {
	var names []string
	for _, field := range slices.AppendSeq(slices.Clone(o.Delete), maps.Keys(o.written())) {
		if strings.ContainsAny(field, "*{") {
			names = append(names, anyHeader)
		} else {
			names = append(names, headerName(field))
		}
	}
	return names
}

// among reports whether the placeholder is one of names, which may hold anyHeader.
func among(names []string, name string) bool {
	if strings.HasPrefix(name, "http.request.cookie.") {
		name = headerName("Cookie")
	}
	return slices.Contains(names, name) || strings.HasPrefix(name, headerPrefix) && slices.Contains(names, anyHeader)
}
