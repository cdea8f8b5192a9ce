package replay

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/hotset/hotset/benchmarks/internal/report"
	"github.com/hotset/hotset/benchmarks/internal/sim"
	"github.com/hotset/hotset/benchmarks/internal/trace"
)

// maxParallel bounds memory, as every running cache has its own tables.
const maxParallel = 4

// curvePercents are the sizes that charts always show, as shares of the distinct bytes.
var curvePercents = []float64{0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100}

// bench replays one trace, and no policy twice at one size.
type bench struct {
	trace  *trace.Trace
	status *status
	done   map[runKey]sim.Ratios
}

func newBench(t *trace.Trace, status *status) *bench {
	return &bench{trace: t, status: status, done: map[runKey]sim.Ratios{}}
}

type runKey struct {
	label    string
	capacity int64
}

func (p *plan) measure(ctx context.Context, t *trace.Trace, status *status) (result report.Trace, err error) {
	if err := p.checkTimes(t, status); err != nil {
		return result, err
	}
	b := newBench(t, status)
	result = report.Trace{Name: t.Name, Stats: t.Stats, Objects: len(t.Objects), Timed: t.Timed(), Ceiling: sim.Ceiling(t)}
	if result.Cells, err = b.cells(ctx, "Replaying", p.policies, p.sizes); err != nil {
		return result, err
	}
	if p.html != "" {
		if result.Curves, err = b.cells(ctx, "Drawing", withBounds(p.policies, t), curveSizes(p.sizes)); err != nil {
			return result, err
		}
	}
	if p.html != "" || p.format.NeedsAdvice {
		result.Advice, err = b.advise(ctx, p.policies[0], len(t.Objects)/adviceObjects)
	}
	return result, err
}

func (p *plan) checkTimes(t *trace.Trace, status *status) error {
	name := report.Printable(t.Name)
	if !t.Timed() && slices.ContainsFunc(p.policies, func(p sim.Policy) bool { return p.Optimize == sim.OptimizeTime }) {
		return fmt.Errorf("--optimize time needs response times, and %s has none: "+
			"use Caddy's JSON log, or a CSV with a duration column in seconds (duration_ms for milliseconds)", name)
	}
	if t.Timed() && t.Untimed > 0 {
		status.note(fmt.Sprintf("%s: no response time is given for %s, so each is charged %s",
			name, report.Count(int64(t.Untimed), "object"), t.AssumedCost))
	}
	return nil
}

// withBounds adds the offline policies that a chart needs. With equal sizes the two are one.
func withBounds(policies []sim.Policy, t *trace.Trace) []sim.Policy {
	bounds := []sim.Policy{sim.Offline, sim.OfflineHits}
	if t.EqualSizes {
		bounds = bounds[:1]
	}
	online := slices.DeleteFunc(slices.Clone(policies), func(p sim.Policy) bool { return sim.IsOffline(p.Name) })
	return append(online, bounds...)
}

func curveSizes(given []size) []size {
	sizes := slices.Clone(given)
	for _, percent := range curvePercents {
		sizes = append(sizes, size{percent: percent})
	}
	return sizes
}

// cells returns the result of each policy at each size, ordered by size and then by policy.
func (b *bench) cells(ctx context.Context, task string, policies []sim.Policy, sizes []size) ([]report.Cell, error) {
	var cells []report.Cell
	missing := map[runKey]sim.Policy{}
	for _, s := range sizes {
		for _, p := range policies {
			cell := report.Cell{Size: s.text, Capacity: s.capacity(b.trace.DistinctBytes), Policy: p}
			if _, ok := b.done[keyOf(cell)]; !ok {
				missing[keyOf(cell)] = p
			}
			cells = append(cells, cell)
		}
	}
	if err := b.runAll(ctx, task, missing); err != nil {
		return nil, err
	}
	for i, cell := range cells {
		cells[i].Ratios = b.done[keyOf(cell)]
	}
	return cells, nil
}

func keyOf(cell report.Cell) runKey { return runKey{cell.Policy.Label(), cell.Capacity} }

func (b *bench) runAll(ctx context.Context, task string, runs map[runKey]sim.Policy) error {
	var replayed atomic.Int64
	advance := func(requests int) {
		percent := 100 * replayed.Add(int64(requests)) / (b.trace.Requests * int64(len(runs)))
		b.status.show(fmt.Sprintf("%s %s: %d%%", task, report.Printable(b.trace.Name), percent))
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), maxParallel))
	var mu sync.Mutex      // guards b.done
	var cores sync.RWMutex // shared by the policies that need not run alone
	for key, p := range runs {
		turn := cores.RLocker()
		if p.Alone {
			turn = &cores
		}
		group.Go(func() error {
			turn.Lock()
			defer turn.Unlock()
			ratios, err := sim.Run(ctx, b.trace, p, key.capacity, advance)
			if err != nil {
				return fmt.Errorf("%s at %s: %w", key.label, report.Bytes(key.capacity), err)
			}
			mu.Lock()
			defer mu.Unlock()
			b.done[key] = ratios
			return nil
		})
	}
	return group.Wait()
}
