package load

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
)

// race compares the throughput of contenders.
type race struct {
	contenders []contender
	workloads  []workload
	goals      []goal
}

// goal is a ratio to report, with the least that it should be for each workload; 0 sets no target.
type goal struct {
	of, to string
	least  []float64
}

// laps holds one workload's samples by contender, one for each round.
type laps map[string][]sample

// standings are the results of a race.
type standings struct {
	race
	names []string // the contenders that ran
	laps  []laps   // by workload
}

func (l *lab) race(r race) (section, error) {
	servers, err := l.start(r.contenders...)
	if err != nil {
		return section{}, err
	}
	st := standings{race: r}
	for _, s := range servers {
		st.names = append(st.names, s.name)
	}
	for _, w := range r.workloads {
		l.say("  %s", w.name)
		result, err := l.alternate(slices.Clone(servers), w)
		if err != nil {
			return section{}, err
		}
		st.laps = append(st.laps, result)
	}
	return section{tables: []table{st.rates(), st.ratios()}, standings: st}, nil
}

// alternate gives each server one run a round. Every other round is in reverse, so that a drift
// in the machine's speed favours nobody.
func (l *lab) alternate(servers []*server, w workload) (laps, error) {
	for _, s := range servers {
		if err := l.warm(s, w); err != nil {
			return nil, err
		}
	}
	result := laps{}
	for round := range l.rounds {
		for _, s := range servers {
			measured, err := l.drive(s, w, round)
			if err != nil {
				return nil, err
			}
			result[s.name] = append(result[s.name], measured)
		}
		slices.Reverse(servers)
	}
	return result, nil
}

func (st standings) rates() table {
	t := table{{"Requests a second (CPU time a request)"}}
	for _, w := range st.workloads {
		t[0] = append(t[0], w.name)
	}
	for _, name := range st.names {
		row := []string{name}
		for _, result := range st.laps {
			m := result.median(name)
			row = append(row, fmt.Sprintf("%s (%.0f µs)", humanize.Comma(int64(m.rate)), m.cpu*1e6))
		}
		t = append(t, row)
	}
	return t
}

func (st standings) ratios() table {
	t := table{{"Ratio", "Load", "Median", "Range", "By CPU time", "Target"}}
	for _, g := range st.goals {
		for i, result := range st.laps {
			var rates, cpus []float64
			for round, theirs := range result[g.to] {
				ours := result[g.of][round]
				rates, cpus = append(rates, ours.rate/theirs.rate), append(cpus, theirs.cpu/ours.cpu)
			}
			if rates == nil { // skipped
				continue
			}
			t = append(t, []string{
				g.of + " ÷ " + g.to, st.workloads[i].name, ratio(median(rates)),
				ratio(slices.Min(rates)) + "–" + ratio(slices.Max(rates)), ratio(median(cpus)), atLeast(median(rates), g.least[i]),
			})
		}
	}
	return t
}

func (l laps) median(name string) sample {
	var rates, cpus []float64
	for _, s := range l[name] {
		rates, cpus = append(rates, s.rate), append(cpus, s.cpu)
	}
	return sample{median(rates), median(cpus)}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
