package load

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// section is the result of a scenario.
type section struct {
	tables    []table
	notes     []string
	standings standings // if it was a race
}

func (s section) String() string {
	var parts []string
	for _, t := range s.tables {
		parts = append(parts, t.String())
	}
	for _, note := range s.notes {
		parts = append(parts, note+"\n")
	}
	return strings.Join(parts, "\n")
}

// table is a heading and its rows.
type table [][]string

// String returns Markdown whose columns also line up in a terminal.
func (t table) String() string {
	widths := make([]int, len(t[0]))
	for _, row := range t {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell), 3)
		}
	}
	var b strings.Builder
	for n, row := range t {
		fmt.Fprintf(&b, "| %-*s |", widths[0], row[0])
		for i, cell := range row[1:] {
			fmt.Fprintf(&b, " %*s |", widths[i+1], cell)
		}
		if n == 0 {
			fmt.Fprintf(&b, "\n| %s |", strings.Repeat("-", widths[0]))
			for _, width := range widths[1:] {
				fmt.Fprintf(&b, " %s: |", strings.Repeat("-", width-1))
			}
		}
		b.WriteByte('\n')
	}
	return b.String()
}

func ratio(r float64) string { return fmt.Sprintf("%.2f", r) }

func mebibytes(bytes float64) string { return fmt.Sprintf("%.0f", bytes/mib) }

func atLeast(value, target float64) string {
	if target == 0 {
		return ""
	}
	return verdict(fmt.Sprint("≥ ", target), value >= target)
}

func atMost(value, target float64) string {
	return verdict(fmt.Sprint("≤ ", target), value <= target)
}

func verdict(target string, met bool) string {
	if met {
		return target + ", met"
	}
	return target + ", **missed**"
}
