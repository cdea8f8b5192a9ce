// Package workload makes synthetic traces. The same seed gives the same trace.
package workload

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hotset/hotset/benchmarks/internal/trace"
)

// Default is the workload that is replayed when no file is named.
const Default = "crawl"

const (
	requestsPerPage = 25 // a site has one page for this many requests of the trace
	maxPages        = 1 << 20
	zipfExponent    = 0.9
	shiftPhases     = 5
	floodGap        = 50 // new keys between a flood's two requests for one key

	medianSize = 8 << 10
	medianCost = 40 * time.Millisecond
)

// pattern returns the page of request i out of n.
type pattern func(s *site, i, n int) uint64

var patterns = []struct {
	name string
	page pattern
}{
	{"zipf", func(s *site, _, _ int) uint64 { return s.popular() }},
	{"crawl", crawl},
	{"flood", flood},
	{"shift", func(s *site, i, n int) uint64 { return uint64(i*shiftPhases/n)*s.pages() + s.popular() }},
	{"loop", func(s *site, i, _ int) uint64 { return uint64(i) % s.pages() }},
}

// crawl gives every other request, after a quiet first fifth, to a page that nobody asks for again.
func crawl(s *site, i, n int) uint64 {
	if i < n/5 || i%2 == 0 {
		return s.popular()
	}
	return s.pages() + uint64(i)
}

// flood is like crawl, but asks for each of its pages twice.
func flood(s *site, i, n int) uint64 {
	if i < n/5 || i%2 == 0 {
		return s.popular()
	}
	page := s.pages() + uint64(i/4)
	if i%4 == 1 {
		return page + floodGap
	}
	return page
}

// Names lists the workloads.
func Names() []string {
	names := make([]string, len(patterns))
	for i, p := range patterns {
		names[i] = p.name
	}
	return names
}

// Check returns an error unless name is a workload.
func Check(name string) error {
	if !slices.Contains(Names(), name) {
		return fmt.Errorf("unknown workload %q: choose from %s", name, strings.Join(Names(), ", "))
	}
	return nil
}

// Generate returns a trace with the given number of requests, which the caller must close.
func Generate(name string, requests int, seed uint64) (*trace.Trace, error) {
	if err := Check(name); err != nil {
		return nil, err
	}
	next := patterns[slices.Index(Names(), name)].page
	b, err := trace.NewBuilder(name)
	if err != nil {
		return nil, err
	}
	s := newSite(min(max(requests/requestsPerPage, 1), maxPages), seed)
	for i := range requests {
		if err := b.Add(s.request(next(s, i, requests))); err != nil {
			return nil, errors.Join(err, b.Abandon())
		}
	}
	return b.Finish()
}

// site has pages of Zipf popularity, and of log-normal size and response time.
type site struct {
	seed       uint64
	visitors   *rand.Rand
	cumulative []float64 // popularity; rand.Zipf cannot draw exponents under 1, which the web has
	pageSource *rand.PCG
	page       *rand.Rand
}

func newSite(pages int, seed uint64) *site {
	s := &site{seed: seed, visitors: rand.New(rand.NewPCG(seed, 0)), pageSource: new(rand.PCG)}
	s.page = rand.New(s.pageSource)
	sum := 0.0
	for rank := range pages {
		sum += math.Pow(float64(rank+1), -zipfExponent)
		s.cumulative = append(s.cumulative, sum)
	}
	return s
}

func (s *site) pages() uint64 { return uint64(len(s.cumulative)) }

func (s *site) popular() uint64 {
	rank, _ := slices.BinarySearch(s.cumulative, s.visitors.Float64()*s.cumulative[len(s.cumulative)-1])
	return uint64(rank)
}

func (s *site) request(page uint64) trace.Request {
	s.pageSource.Seed(s.seed, trace.Hash(trace.ID(page)))
	return trace.Request{
		Key:  strconv.FormatUint(page, 10),
		Size: int64(medianSize * math.Exp(s.page.NormFloat64())),
		Cost: time.Duration(float64(medianCost) * math.Exp(s.page.NormFloat64())),
	}
}
