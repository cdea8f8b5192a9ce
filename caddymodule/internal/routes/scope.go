package routes

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash"
	"maps"
	"os"
	"slices"
	"strings"
)

// scopeOf is a digest of all that decides which origin the places lead to, and how its responses
// are stored. It leaves out what the Caddyfile adapter makes up from other sites: the names of
// servers and groups, and routes that only wrap others.
func scopeOf(places []place, listen []string) string {
	d := digest{Hash: sha256.New(), groups: map[string]int{}}
	for _, p := range places {
		for _, g := range p.guards {
			if len(g.Match) > 0 || g.event != nil {
				d.line("if", string(encode(g.Match))+string(g.event))
			}
		}
		d.steps(p.before, (*handler).shapesRequest)
		d.line("cache", string(encode(storageOptions(p.handler))))
		d.steps(p.behind, func(h *handler) bool { return !h.isInert() })
	}
	if d.unsure {
		d.line("ports", strings.Join(ports(listen), " "))
	}
	return hex.EncodeToString(d.Sum(nil)[:16])
}

// storageOptions leaves out who may purge, which can differ from machine to machine and is a secret.
func storageOptions(cache *handler) map[string]json.RawMessage {
	fields := maps.Clone(cache.fields)
	delete(fields, "purge")
	return fields
}

type digest struct {
	hash.Hash
	groups map[string]int
	unsure bool // the origin might depend on the port in a way that the config does not show
}

func (d *digest) line(kind, text string) {
	_, _ = fmt.Fprintf(d, "%s %q\n", kind, text) // a hash takes every write
	for _, name := range placeholders(text) {
		if variable, ok := strings.CutPrefix(name, "env."); ok {
			_, _ = fmt.Fprintf(d, "env %q\n", os.Getenv(variable))
		}
	}
}

func (d *digest) steps(steps []step, matters func(*handler) bool) {
	for _, s := range steps {
		switch h := s.handler; {
		case h == nil && (s.tested().Group != "" || s.tested().Terminal || s.tested().event != nil):
			d.guards(s.guards) // even an empty route keeps others from running
		case h != nil && matters(h):
			d.guards(s.guards)
			d.line("do", string(encode(h.fields)))
			d.unsure = d.unsure || h.isPlugin() || h.fields["dynamic_upstreams"] != nil || placeholders(encode(h.fields["upstreams"])) != nil
		}
	}
}

func (d *digest) guards(guards []*guard) {
	for _, g := range guards {
		if g.always() && !g.Terminal {
			continue
		}
		if g.Group != "" && d.groups[g.Group] == 0 {
			d.groups[g.Group] = len(d.groups) + 1
		}
		d.line("when", fmt.Sprint(g.kind, d.groups[g.Group], g.Terminal, string(encode(g.Match)), string(g.event)))
	}
	d.line("then", "")
}

// ports leaves out the addresses, which differ from machine to machine.
func ports(listen []string) []string {
	var list []string
	for _, address := range listen {
		add(&list, address[strings.LastIndex(address, ":")+1:])
	}
	return list
}

// isInert reports whether h changes neither the request nor the response.
func (h *handler) isInert() bool {
	if h.name == "vars" {
		return !slices.ContainsFunc(slices.Collect(maps.Keys(variables(h))), func(key string) bool { return !isLogVar(key) })
	}
	return slices.Contains([]string{cacheHandler, "log_append", "tracing", "timeouts"}, h.name)
}

func isLogVar(key string) bool {
	return slices.Contains([]string{"log_skip", "log_level", "access_logger_names"}, key)
}

// shapesRequest reports whether h, before the cache, can change what the origin is asked.
func (h *handler) shapesRequest() bool {
	switch h.name {
	case "headers":
		return h.fields["request"] != nil
	case "acme_server", "encode", "file_server", "intercept", "push", "request_body", "static_response", "templates":
		return false
	}
	return !h.isInert()
}
