package routes

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// An analysis follows a request through one place. Its invariant: whatever the steps behind the
// cache have read so far is settled by the URL and by what plan puts in the key.
type analysis struct {
	past
	plan     *Plan
	shared   bool     // other places have the same plan
	problems []string // what a hit would get wrong

	// What the steps behind the cache have done so far.
	written   []string // placeholders that they set
	rewritten bool
	lastOther string // the last plugin
	tested    []test
}

func (a *analysis) run(p place) {
	for _, s := range p.before {
		a.note(s)
	}
	a.steered = false
	for _, s := range p.behind {
		if s.handler == nil {
			a.passGuard(s.tested())
		} else {
			a.passHandler(s)
		}
	}
}

func (a *analysis) refuse(format, subject string) {
	add(&a.problems, fmt.Sprintf(format, subject))
}

// changed reports whether the placeholder may differ from what it was at the cache.
func (a *analysis) changed(name string) bool {
	if inputs, ok := a.mapped[name]; ok {
		delete(a.mapped, name)
		defer func() { a.mapped[name] = inputs }()
		if slices.ContainsFunc(inputs, a.changed) {
			return true
		}
	}
	switch sourceOf(name) {
	case fromURL:
		return a.rewritten
	case fromOrigin, fromCapture:
		return true
	default:
		return among(a.written, name)
	}
}

// key settles the placeholders, by keying on what they are made from at the cache.
func (a *analysis) key(names ...string) {
	for _, name := range names {
		if a.personal(name) {
			add(&a.plan.Values, name)
		}
		if inputs, ok := a.mapped[name]; ok && a.changed(name) {
			delete(a.mapped, name)
			a.key(inputs...)
			a.mapped[name] = inputs
		}
		a.keyCapture(name)
	}
}

// keyCapture settles a regular expression's group, of which the match's result says nothing.
func (a *analysis) keyCapture(name string) {
	all := a.tested
	defer func() { a.tested = all }()
	for i, t := range all {
		if !t.captures(name) {
			continue
		}
		if t.opaque {
			a.refuse("{%s} comes from an expression behind the cache, so it cannot join the key", name)
		}
		a.tested = all[:i]
		a.key(t.inputs...)
	}
}

// carry has those placeholders copied that a detached request could not work out for itself.
func (a *analysis) carry(names []string) {
	for _, name := range names {
		_, mapped := a.mapped[name]
		source := sourceOf(name)
		if name == uuidName || source == fromCapture || source == fromHandler && a.plugin && !mapped && !strings.HasPrefix(name, varsPrefix) {
			add(&a.plan.Carry, name)
		}
	}
}

func (a *analysis) passGuard(g *guard) {
	if a.groups[g.Group] {
		add(&a.plan.Groups, g.Group)
	}
	if onlyLogsOrCaches(g) {
		return
	}
	for _, t := range tests(g.Match) {
		a.passTest(t)
		a.tested = append(a.tested, t)
	}
}

func onlyLogsOrCaches(g *guard) bool {
	return g.Group == "" && !g.Terminal && !slices.ContainsFunc(g.handlers(), func(h *handler) bool { return !h.isInert() })
}

func (a *analysis) passTest(t test) {
	a.carry(t.inputs)
	a.plan.BypassHead = a.plan.BypassHead || slices.Contains(t.inputs, methodName)
	changed := slices.ContainsFunc(t.inputs, a.changed) || t.opaque && t.Name == "expression" && a.written != nil
	switch {
	case t.unknown:
		a.refuse("the %s matcher is behind the cache, and is not known to be safe to run for the key", t.Name)
	case t.onURL:
		a.key(t.inputs...)
	case a.lastOther != "" && (t.opaque || t.reads(fromHandler) || slices.ContainsFunc(t.inputs, isUser)):
		a.refuse("a matcher behind the cache may depend on what %s sets, so its result cannot join the key", a.lastOther)
	case changed && (t.opaque || t.reads(fromChance)):
		a.refuse("the matcher %s reads what handlers behind the cache change, so its result cannot join the key", string(t.Config))
	case changed:
		a.key(t.inputs...)
		if t.Name == "header" { // it tells an empty field from none, as a placeholder does not
			a.plan.addMatcher(t.Matcher)
		}
	case a.personalTest(t):
		a.plan.addMatcher(t.Matcher)
	}
}

func isUser(name string) bool { return strings.HasPrefix(name, "http.auth.") }

func (a *analysis) passHandler(s step) {
	h := s.handler
	a.carry(placeholders(encode(h.fields)))
	if h.isInert() {
		return
	}
	if h.name == "authentication" || h.isForwardAuth() || h.isPlugin() && h.holds("authentication") {
		a.refuse("%s is behind the cache, so a hit would skip it", h.directive())
	}
	fields := maps.Clone(h.fields)
	switch h.name {
	case "templates":
		a.refuse("%s is behind the cache, and a template can read anything about the client", h.name)
	case "reverse_proxy":
		a.passProxy(fields)
	case "headers":
		ops := decode[headerOps](fields["request"])
		a.forward(ops)
		a.written = append(a.written, ops.edited()...)
		delete(fields, "request")
	case "map":
		delete(fields, "destinations")
	}
	for _, name := range placeholders(encode(fields)) {
		if !strings.HasPrefix(name, filePrefix) || !s.matchedFile() {
			a.key(name)
		}
	}
	a.passEffects(h)
}

// matchedFile reports whether the file placeholders are sure to come from behind the cache.
func (s step) matchedFile() bool {
	return slices.ContainsFunc(s.guards, func(g *guard) bool { return len(g.Match) == 1 && g.Match[0]["file"] != nil })
}

// passEffects covers what h reads without naming it, and what it sets.
func (a *analysis) passEffects(h *handler) {
	switch {
	case h.name == "file_server":
		a.key(fileInputs...)
	case h.name == "rewrite":
		a.rewritten = true
	case h.name == "map":
		_, outputs := mapping(h)
		a.written = append(a.written, outputs...)
	case h.name == "vars":
		for key := range variables(h) {
			a.written = append(a.written, varsPrefix+key)
		}
	case h.isPlugin():
		a.lastOther = h.name
		a.key(fileInputs...)
		for name, personal := range a.defined { // it may read any variable
			if personal && strings.HasPrefix(name, varsPrefix) && !isLogVar(strings.TrimPrefix(name, varsPrefix)) {
				a.key(name)
			}
		}
	}
}

// passProxy takes out of fields what needs no more keying.
func (a *analysis) passProxy(fields map[string]json.RawMessage) {
	a.plan.Forwarded = true
	add(&a.plan.Unkeyed, "X-Forwarded-For")
	if fields["trusted_proxies"] != nil { // its own list, which the request's trusted_proxy does not reflect
		a.key(headerName("X-Forwarded-Proto"), headerName("X-Forwarded-Host"))
	}
	delete(fields, "health_checks")
	delete(fields, "load_balancing") // it picks among copies of one origin

	headers := decode[map[string]json.RawMessage](fields["headers"])
	a.forward(decode[headerOps](headers["request"]))
	fields["headers"] = headers["response"]

	if transport := decode[map[string]json.RawMessage](fields["transport"]); decode[string](transport["protocol"]) == "fastcgi" {
		a.key("http.vars.root")
		for _, name := range placeholders(encode(transport["env"])) {
			if !isBookkeeping("", name) {
				a.key(name)
			}
		}
		delete(transport, "env")
		fields["transport"] = encode(transport)
	}
}

// forward settles the request headers that are written behind the cache. The origin's Vary cannot
// do that, as the cache never sees them.
func (a *analysis) forward(ops headerOps) {
	a.key(placeholders(encode(ops.Delete))...)
	for field, names := range ops.written() {
		for _, name := range names {
			switch {
			case name == headerName(field) && field != "X-Forwarded-Proto" && field != "X-Forwarded-Host":
				// The origin would have got it anyway. Caddy drops those two from untrusted clients.
			case isBookkeeping(field, name):
				add(&a.plan.Unkeyed, field)
			default:
				a.key(name)
			}
		}
	}
}
