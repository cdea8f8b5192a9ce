package routes

import (
	"encoding/json"
	"slices"
)

// A guard is a condition under which steps run: a route, or a block that follows a response or an
// error. A named route has new guards wherever it is invoked.
type guard struct {
	route
	kind  guardKind
	event json.RawMessage // which responses, for a handle_response block
	start int             // for error routes, index of the first step whose errors they catch
	end   int             // index of the first step after those that it guards
}

type guardKind int

const (
	onMatch     guardKind = iota
	onResponse            // a proxy's handle_response
	onIntercept           // runs after the handlers that follow it
	onError               // likewise
)

func (g *guard) always() bool { return g.kind == onMatch && len(g.Match) == 0 && g.Group == "" }
func (g *guard) late() bool   { return g.kind == onIntercept || g.kind == onError }

// A step is a handler, or the test of its last guard if handler is nil.
type step struct {
	guards  []*guard // outermost first
	handler *handler
}

func (s step) tested() *guard { return s.guards[len(s.guards)-1] }

func (s step) under(kind guardKind) bool {
	return slices.ContainsFunc(s.guards, func(g *guard) bool { return g.kind == kind })
}

// certain reports whether nothing can skip s.
func (s step) certain() bool {
	return !slices.ContainsFunc(s.guards, func(g *guard) bool { return !g.always() })
}

// A program is a server's routes as one list, in the order in which a request meets them.
type program struct {
	steps    []step
	named    map[string]route
	invoking []string
}

func flatten(s server) []step {
	p := program{named: s.Named}
	p.addRoutes(nil, s.Routes)
	p.addGuard(nil, &guard{kind: onError}, s.Errors.Routes)
	return p.steps
}

func (p *program) addRoutes(outer []*guard, list []route) {
	for _, r := range list {
		p.addGuard(outer, &guard{route: r}, nil)
	}
}

func (p *program) addGuard(outer []*guard, g *guard, list []route) {
	if g.kind != onMatch && list == nil && g.event == nil {
		return
	}
	guards := append(slices.Clip(outer), g)
	p.steps = append(p.steps, step{guards: guards})
	for _, h := range g.handlers() {
		p.addHandler(guards, h)
	}
	p.addRoutes(guards, list)
	g.end = len(p.steps)
}

func (p *program) addHandler(guards []*guard, h *handler) {
	switch h.name {
	case "subroute":
		start := len(p.steps)
		p.addRoutes(guards, h.routes)
		p.addGuard(guards, &guard{kind: onError, start: start}, h.errors.Routes)
	case "invoke":
		if name := decode[string](h.fields["name"]); !slices.Contains(p.invoking, name) {
			p.invoking = append(p.invoking, name)
			p.addRoutes(guards, []route{p.named[name]})
			p.invoking = p.invoking[:len(p.invoking)-1]
		}
	default:
		p.steps = append(p.steps, step{guards, h})
		kind := onResponse
		if h.name == "intercept" {
			kind = onIntercept
		}
		for _, r := range h.responses {
			p.addGuard(guards, &guard{kind: kind, event: encode([]json.RawMessage{r.Match, r.Status})}, r.Routes)
		}
	}
}

// A place is a cache step with its surroundings. The steps of before and behind keep only the
// guards that they do not share with the cache.
type place struct {
	step
	before []step // may have run when a request reaches the cache
	rivals []step // in the same site, and answer requests ahead of it
	behind []step // may run after it
}

func locate(steps []step, at int) place {
	p := place{step: steps[at]}
	p.findBefore(steps[:at])
	p.findBehind(steps, at)
	return p
}

func (p *place) findBefore(steps []step) {
	for i := 0; i < len(steps); i++ {
		s := p.relative(steps[i])
		if s.handler != nil && s.handler.answers() {
			p.rivals = append(p.rivals, s)
			continue
		}
		if s.handler != nil {
			p.before = append(p.before, s)
			continue
		}
		switch g := steps[i].tested(); {
		case p.leadsHere(g):
		case g.Terminal || g.late() || p.excludes(g):
			i = g.end - 1
		case g.answers():
			for _, rival := range steps[i:g.end] {
				p.rivals = append(p.rivals, p.relative(rival))
			}
			i = g.end - 1
		default:
			p.before = append(p.before, s)
		}
	}
}

func (p *place) findBehind(steps []step, at int) {
	end := len(steps)
	for _, g := range p.guards {
		if g.Terminal {
			end = g.end
		}
	}
	var late []step
	answered := false
	for i := at + 1; i < end; i++ {
		s := p.relative(steps[i])
		switch {
		case s.handler == nil && (p.excludes(s.tested()) || s.tested().kind == onError && s.tested().start <= at):
			i = s.tested().end - 1 // another branch, or error routes around the cache
		case s.under(onError) || s.under(onIntercept):
			late = append(late, s)
		case !answered || s.under(onResponse):
			p.behind = append(p.behind, s)
			answered = answered || s.handler != nil && s.certain() && s.handler.answers()
		}
	}
	p.behind = append(p.behind, late...)
}

// relative returns s without the guards that it shares with the cache.
func (p *place) relative(s step) step {
	n := 0
	for n < len(s.guards) && n < len(p.guards) && s.guards[n] == p.guards[n] {
		n++
	}
	return step{s.guards[n:], s.handler}
}

// excludes reports whether g is an alternative to a route that leads to the cache.
func (p *place) excludes(g *guard) bool {
	return g.Group != "" && slices.ContainsFunc(p.guards, func(own *guard) bool { return own.Group == g.Group })
}

// leadsHere reports whether every request that reaches the cache has passed g.
func (p *place) leadsHere(g *guard) bool { return slices.Contains(p.guards, g) }
