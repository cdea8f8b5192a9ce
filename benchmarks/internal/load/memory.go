package load

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/hotset/hotset/benchmarks/internal/site"
)

const (
	// entryOverhead is roughly what an entry takes beside its body. It only sizes the key space.
	entryOverhead = 500
	// A churn ends when the store has been full for churnRuns runs of wrk.
	churnRuns    = 5
	maxChurnRuns = 300
)

// advisedLimit is the GOMEMLIMIT that docs/performance.md advises.
func advisedLimit(maxSize int) string { return strconv.Itoa((maxSize*5/4+16*mib)/mib) + "MiB" }

// memory puts the origin inside each host, which fills a store of small bodies several times faster.
func memory(l *lab) (section, error) {
	st, limit := stack{maxSize: defaultSize, handler: "origin"}, advisedLimit(defaultSize)
	limited := func(c contender) contender { c.memoryLimit = limit; return c }
	t := table{{"Cache", "Bodies", "GOMEMLIMIT", "Entries", "Live heap", "Target", "Peak RSS above idle", "Target", "CPU time a request"}}
	for _, size := range []int{200, mib} {
		w := workload{name: humanize.IBytes(uint64(size)), kind: site.Public, size: size, keys: 4 * defaultSize / (size + entryOverhead)}
		for _, c := range []contender{caddy(inCaddy, st), limited(caddy(inCaddy, st)), limited(netHTTP(onNetHTTP, st))} {
			l.say("  %s, %s %s", c.name, w.name, c.memoryLimit)
			servers, err := l.start(c)
			if err != nil {
				return section{}, err
			}
			row, err := l.weigh(servers[0], w)
			if err != nil {
				return section{}, err
			}
			l.stopServers()
			t = append(t, row)
		}
	}
	return section{tables: []table{t}}, nil
}

func (l *lab) weigh(s *server, w workload) ([]string, error) {
	idleHeap, err := l.liveHeap(s)
	if err != nil {
		return nil, err
	}
	idle, err := s.usage()
	if err != nil {
		return nil, err
	}
	entries, cpu, err := l.churn(s, w)
	if err != nil {
		return nil, err
	}
	busy, err := s.usage()
	if err != nil {
		return nil, err
	}
	fullHeap, err := l.liveHeap(s)
	heap, rss := (fullHeap-idleHeap)/defaultSize, (busy.peak-idle.rss)/defaultSize
	limit, rssTarget := "not set", ""
	if s.memoryLimit != "" {
		limit, rssTarget = s.memoryLimit, atMost(rss, 1.35)
	}
	return []string{
		s.name, w.name, limit, humanize.Comma(entries), ratio(heap), atMost(heap, 1.1), ratio(rss), rssTarget,
		fmt.Sprintf("%.0f µs", cpu*1e6),
	}, err
}

// churn requests random keys from a set larger than the store. It returns the number of entries
// and the mean CPU time of a request, once the store is full.
func (l *lab) churn(s *server, w workload) (entries int64, cpu float64, err error) {
	var stats struct{ Entries, Bytes int64 }
	full := 0
	for run := range maxChurnRuns {
		measured, err := l.drive(s, w, run)
		if err != nil {
			return 0, 0, err
		}
		if full > 0 || stats.Bytes > defaultSize*97/100 {
			full, cpu = full+1, cpu+measured.cpu/churnRuns
		}
		if err := l.getJSON(s, "/cache/stats", &stats); err != nil || full == churnRuns {
			return stats.Entries, cpu, err
		}
	}
	return 0, 0, fmt.Errorf("%s holds only %d bytes after %d runs", s.name, stats.Bytes, maxChurnRuns)
}

// liveHeap collects twice, because a sync.Pool keeps its contents through one collection.
func (l *lab) liveHeap(s *server) (float64, error) {
	for range 2 {
		response, err := l.open("http://"+s.admin+"/debug/pprof/heap?gc=1", "")
		if err != nil {
			return 0, err
		}
		response.Body.Close()
	}
	var vars struct{ Memstats struct{ HeapAlloc float64 } }
	err := l.getJSON(s, "/debug/vars", &vars)
	return vars.Memstats.HeapAlloc, err
}

func (l *lab) getJSON(s *server, path string, into any) error {
	response, err := l.open("http://"+s.admin+path, "")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return json.NewDecoder(response.Body).Decode(into)
}
