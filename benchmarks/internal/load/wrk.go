package load

import (
	"bytes"
	_ "embed"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/hotset/hotset/benchmarks/internal/site"
)

//go:embed wrk.lua
var wrkScript []byte

func (l *lab) script() string { return filepath.Join(l.dir, "wrk.lua") }

// connectionsPerCore is also the number of idle connections that Caddy keeps to an origin.
const connectionsPerCore = 32

// workload is a kind of request, and what must be true of the responses.
type workload struct {
	name   string
	kind   site.Kind
	size   int
	coding string // the one to accept and to get; "" for none

	// keys is the number of URLs to choose from at random. If it is 0 there is one URL, unless
	// unique asks for a new one each time.
	keys   int
	unique bool

	fetched bool   // every request reaches the lab's origin; otherwise none does
	status  string // part of our Cache-Status
}

// sample is one run of wrk against one server.
type sample struct {
	rate float64 // requests a second
	cpu  float64 // the server's seconds a request
}

// drive runs wrk once. Runs with different seeds request different keys.
func (l *lab) drive(s *server, w workload, seed int) (sample, error) {
	before, err := s.usage()
	if err != nil {
		return sample{}, err
	}
	fetches := l.settledFetches()
	out, err := l.output("wrk", l.wrkArgs(s, w, seed)...)
	if err != nil {
		return sample{}, err
	}
	after, err := s.usage()
	if err != nil {
		return sample{}, err
	}
	var t tally
	_, line, _ := strings.Cut(out, "\nresult ")
	if _, err := fmt.Sscan(line, &t.requests, &t.bytes, &t.microseconds, &t.errors); err != nil {
		return sample{}, fmt.Errorf("reading wrk's output: %w: %s", err, out)
	}
	t.fetches = l.fetches.Load() - fetches
	if err := t.check(w); err != nil {
		return sample{}, fmt.Errorf("%s, %s: %w", s.name, w.name, err)
	}
	n := float64(t.requests)
	return sample{rate: n * 1e6 / float64(t.microseconds), cpu: (after.cpu - before.cpu) / n}, nil
}

// settledFetches waits for the requests that the last run left under way.
func (l *lab) settledFetches() int64 {
	for {
		n := l.fetches.Load()
		if time.Sleep(20 * time.Millisecond); n == l.fetches.Load() {
			return n
		}
	}
}

func (l *lab) wrkArgs(s *server, w workload, seed int) []string {
	connections := connectionsPerCore
	if w.size > mib {
		connections = 4 // or the responses that the end of a run cuts off would be much of its work
	}
	args := []string{
		"-t", strconv.Itoa(l.threads), "-c", strconv.Itoa(connections * l.threads),
		"-d", strconv.Itoa(int(l.duration.Seconds())), "--timeout", patience.String(), "-s", l.script(),
	}
	if w.coding != "" {
		args = append(args, "-H", "Accept-Encoding: "+w.coding)
	}
	args = append(args, s.url(w.kind, w.size, ""))
	if w.unique || w.keys > 0 {
		args = append(args, strconv.Itoa(seed), strconv.Itoa(w.keys))
	}
	return args
}

// tally is what wrk and the origin counted in one run.
type tally struct{ requests, bytes, microseconds, errors, fetches int64 }

func (t tally) check(w workload) error {
	switch {
	case t.errors > 0 || t.requests == 0:
		return fmt.Errorf("%d errors in %d requests", t.errors, t.requests)
	case w.coding == "" && t.bytes < t.requests*int64(w.size):
		return fmt.Errorf("%d responses had only %d bytes", t.requests, t.bytes)
	case w.fetched && t.fetches < t.requests:
		return fmt.Errorf("only %d of %d requests reached the origin, expected all", t.fetches, t.requests)
	case !w.fetched && t.fetches > 0:
		return fmt.Errorf("%d of %d requests reached the origin, expected none", t.fetches, t.requests)
	}
	return nil
}

// warm repeats the workload's request until the response is the one to be measured.
func (l *lab) warm(s *server, w workload) error {
	tries := 0
	return eventually(l.ctx, func() error {
		tries++
		key := ""
		if w.unique {
			key = "warm" + strconv.Itoa(tries)
		}
		fetches := l.fetches.Load()
		h, err := l.get(s, w, key)
		switch {
		case err != nil:
			return err
		case s.reports && !strings.Contains(h.Get("Cache-Status"), w.status):
			return fmt.Errorf("%s, %s: Cache-Status is %q, expected %q in it", s.name, w.name, h.Get("Cache-Status"), w.status)
		case h.Get("Content-Encoding") != w.coding:
			return fmt.Errorf("%s, %s: Content-Encoding is %q", s.name, w.name, h.Get("Content-Encoding"))
		case !w.fetched && l.fetches.Load() > fetches:
			return fmt.Errorf("%s, %s: requests still reach the origin", s.name, w.name)
		}
		return nil
	})
}

func (s *server) url(kind site.Kind, size int, key string) string {
	return "http://" + s.address + site.Path(kind, size) + key
}

// get makes one request, and compares a plain body with the origin's.
func (l *lab) get(s *server, w workload, key string) (http.Header, error) {
	response, err := l.open(s.url(w.kind, w.size, key), w.coding)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if w.coding != "" {
		_, err := io.Copy(io.Discard, response.Body)
		return response.Header, err
	}
	block := site.Block(w.kind)
	got := make([]byte, min(w.size, len(block)))
	for left := w.size; left > 0; left -= len(got) {
		got = got[:min(left, len(got))]
		if _, err := io.ReadFull(response.Body, got); err != nil {
			return nil, fmt.Errorf("%s, %s: %w", s.name, w.name, err)
		}
		if !bytes.HasPrefix(block, got) {
			return nil, fmt.Errorf("%s, %s: the body is not the origin's", s.name, w.name)
		}
	}
	return response.Header, nil
}

// open returns a response whose status is 200.
func (l *lab) open(url, coding string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(l.ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	if coding != "" {
		request.Header.Set("Accept-Encoding", coding)
	}
	response, err := l.client.Do(request)
	if err == nil && response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, fmt.Errorf("GET %s: %s", url, response.Status)
	}
	return response, err
}
