package replay

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize"

	"github.com/hotset/hotset/benchmarks/internal/logfile"
	"github.com/hotset/hotset/benchmarks/internal/report"
	"github.com/hotset/hotset/benchmarks/internal/trace"
	"github.com/hotset/hotset/benchmarks/internal/workload"
)

const requestsPerUpdate = 1 << 15

type loader func() (*trace.Trace, error)

func (p *plan) loaders(stdin io.Reader, status *status) (loaders []loader) {
	for _, source := range p.sources {
		loaders = append(loaders, func() (*trace.Trace, error) { return readSource(source, stdin, status) })
	}
	for _, name := range p.workloads {
		loaders = append(loaders, func() (*trace.Trace, error) {
			status.note(fmt.Sprintf("%s: a synthetic trace, seed %d", name, p.seed))
			return workload.Generate(name, p.requests, p.seed)
		})
	}
	return loaders
}

// readSource lets a rotated file be without requests, as a quiet day leaves one, unless all are.
func readSource(source logfile.Source, stdin io.Reader, status *status) (*trace.Trace, error) {
	b, err := trace.NewBuilder(source.Name)
	if err != nil {
		return nil, err
	}
	var unusable error
	for _, path := range source.Paths {
		summary, err := readFile(path, stdin, b, status)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("%s: %w", displayName(path), err), b.Abandon())
		}
		noteSummary(status, displayName(path), summary)
		if summary.Used == 0 && unusable == nil {
			unusable = fmt.Errorf("%s: %w", displayName(path), summary.Unusable())
		}
	}
	if b.Requests() == 0 {
		return nil, errors.Join(unusable, b.Abandon())
	}
	t, err := b.Finish()
	if err == nil && t.Unsized > 0 {
		status.note(fmt.Sprintf("%s: no size is given for %s of %s, so each is charged %s", report.Printable(t.Name),
			humanize.Comma(int64(t.Unsized)), report.Count(int64(len(t.Objects)), "object"), report.Bytes(t.AssumedSize)))
	}
	return t, err
}

func readFile(path string, in io.Reader, b *trace.Builder, status *status) (logfile.Summary, error) {
	if path != logfile.Stdin {
		file, err := os.Open(path)
		if err != nil {
			return logfile.Summary{}, err
		}
		defer file.Close()
		in = file
	}
	return logfile.Read(in, func(r trace.Request) error {
		if b.Requests()%requestsPerUpdate == 0 {
			status.show(fmt.Sprintf("Reading: %s so far, in %s", report.Count(b.Requests(), "request"), displayName(path)))
		}
		return b.Add(r)
	})
}

func noteSummary(status *status, name string, summary logfile.Summary) {
	if summary.Format == "" {
		status.note(name + ": empty")
		return
	}
	var skipped int64
	for _, s := range summary.Skipped {
		skipped += s.Lines
	}
	status.note(fmt.Sprintf("%s: read as %s; %s, %s skipped", name, summary.Format,
		report.Count(summary.Used, "request"), report.Count(skipped, "line")))
	for _, s := range summary.Skipped {
		status.note(fmt.Sprintf("  %s skipped: %s (first at line %d)", humanize.Comma(s.Lines), s.Reason, s.FirstLine))
	}
}

func displayName(path string) string {
	if path == logfile.Stdin {
		return "standard input"
	}
	return report.Printable(path)
}
