package logfile

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"sync"

	"github.com/hotset/hotset/benchmarks/internal/trace"
)

const (
	batchesInFlight = 6
	batchRecords    = 2048
	batchBytes      = 256 << 10
)

// parsed is a record and what it turned out to be.
type parsed struct {
	line
	request trace.Request
	reason  Reason
	err     error
}

// batch is consecutive records, parsed on a goroutine of their own.
type batch struct {
	format  format
	records []parsed
	parsing sync.WaitGroup
}

// parseAll yields the records in order while later ones are parsed on other cores.
// A failure to read comes as a last record with an error.
func parseAll(lines *lineReader, f format) iter.Seq[parsed] {
	return func(yield func(parsed) bool) {
		ring := make([]batch, batchesInFlight)
		for i := range ring {
			ring[i].format = f.clone()
			defer ring[i].parsing.Wait()
		}
		for i, more := 0, true; ; i++ {
			b := &ring[i%len(ring)]
			b.parsing.Wait()
			if i >= len(ring) && len(b.records) == 0 {
				return // the batch after the last
			}
			for _, record := range b.records {
				if !yield(record) {
					return
				}
			}
			if b.records = b.records[:0]; more {
				more = b.fill(lines)
				b.parsing.Go(b.parse)
			}
		}
	}
}

func (b *batch) fill(lines *lineReader) (more bool) {
	for size := 0; size < batchBytes && len(b.records) < batchRecords; {
		record, err := nextRecord(lines, b.format)
		if errors.Is(err, io.EOF) {
			return false
		}
		if b.records = append(b.records, parsed{line: record, err: err}); err != nil {
			return false
		}
		size += len(record.text)
	}
	return true
}

func (b *batch) parse() {
	for i := range b.records {
		r := &b.records[i]
		if r.err != nil {
			return
		}
		if r.request, r.reason, r.err = b.format.parse(r.line); r.err != nil {
			r.err = fmt.Errorf("line %d: %w", r.number, r.err)
		}
	}
}
