package cache

import (
	"bufio"
	"cmp"
	"io"
	"net"
	"net/http"
	"sync/atomic"

	"github.com/hotset/hotset/internal/field"
	"github.com/hotset/hotset/internal/purge"
	"github.com/hotset/hotset/internal/reason"
)

// passWriter hands a response straight to the client, and keeps it too if it turns out storable.
type passWriter struct {
	w     http.ResponseWriter
	route *Route
	subject
	method   string
	expected reason.Reason
	fetch    *fetch // nil if nothing can be stored
	mayKeep  bool

	header      http.Header
	trailers    []string // as announced
	wroteHeader bool
	report      report
	sent        int64
	bytes       *atomic.Int64 // as in exchange
}

var _ interface {
	http.Flusher
	http.Hijacker
	io.ReaderFrom
} = (*passWriter)(nil)

func (p *passWriter) Header() http.Header { return p.header }

// Unwrap is for http.ResponseController.
func (p *passWriter) Unwrap() http.ResponseWriter { return p.w }

func (p *passWriter) WriteHeader(status int) {
	switch {
	case p.wroteHeader:
		return
	case isInterim(status):
		sendInterim(p.w, status, p.header)
		return
	}
	p.wroteHeader = true
	h := field.Canonical(p.header)
	p.trailers = h["Trailer"]
	p.invalidate(status, h)
	if p.fetch != nil {
		p.consider(status, h)
	}
	p.setHeader(h)
	p.w.WriteHeader(status)
}

func (p *passWriter) setHeader(h http.Header) {
	p.bytes = p.route.cache.counts.request(&p.report, 0)
	purge.DropTags(h)
	mergeHeader(p.w.Header(), h)
	p.report.stamp(p.w.Header())
}

// consider decides whether to keep the response.
func (p *passWriter) consider(status int, h http.Header) {
	f := p.fetch
	if p.method == http.MethodPost {
		if p.mayKeep && status == http.StatusOK && p.describesItself(h) { // RFC 9110 §9.3.3
			if f.judge(status, h); f.response.Terms.Source.Explicit() {
				f.startKeeping()
				if p.report.stored = f.refusal == ""; p.report.stored {
					p.report.detail = ""
				}
			}
		}
		return
	}
	f.judge(status, h)
	switch {
	case status == http.StatusPartialContent || status == http.StatusNotModified:
		// It answers this client's range or condition, and says nothing new of the resource.
		p.report.detail = cmp.Or(p.expected, f.refusal)
	case f.refusal != "" || p.method == http.MethodGet && p.mayKeep:
		if f.startKeeping(); f.refusal != "" {
			f.conclude(f.refusal)
		}
		if p.report.detail, p.report.stored = f.refusal, p.keeping(); p.report.stored {
			p.report.detail = ""
		}
	case f.length > p.route.cache.config.Load().MaxObject:
		p.report.detail = reason.TooLarge
		f.conclude(reason.TooLarge)
	default:
		p.report.detail = cmp.Or(p.expected, reason.Head)
		p.route.cache.memo.note(f.hash, f.credentials, "", f.sent) // the next request fills the cache
	}
	if f.entry.Load() != nil { // it had no body to wait for
		p.report.detail, p.report.stored = "", true
	} else if !p.keeping() {
		p.release()
	}
}

func (p *passWriter) keeping() bool {
	return p.fetch != nil && (p.fetch.keeping || p.fetch.sink != nil)
}

func (p *passWriter) Write(b []byte) (int, error) {
	p.WriteHeader(http.StatusOK)
	switch f := p.fetch; {
	case !p.keeping():
	case f.overruns(b):
		p.release()
	case !f.keep(b):
		f.received += int64(len(b))
		f.body.Close(nil)
		f.spill(b)
	}
	n, err := p.w.Write(b)
	if p.sent += int64(n); err != nil {
		p.release()
	}
	return n, err
}

// ReadFrom keeps sendfile working for a response that is only passed on.
func (p *passWriter) ReadFrom(src io.Reader) (int64, error) {
	p.WriteHeader(http.StatusOK)
	if p.keeping() {
		return io.Copy(struct{ io.Writer }{p}, src)
	}
	n, err := io.Copy(p.w, src)
	p.sent += n
	return n, err
}

func (p *passWriter) Flush() { _ = p.FlushError() }

// FlushError is for http.ResponseController.
func (p *passWriter) FlushError() error {
	p.WriteHeader(http.StatusOK)
	return http.NewResponseController(p.w).Flush()
}

func (p *passWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	p.release()
	return http.NewResponseController(p.w).Hijack()
}

// finish runs when the origin has returned.
func (p *passWriter) finish(failed, returnedError bool) {
	if !p.wroteHeader {
		h := field.Canonical(p.header)
		why := reason.OriginError
		if !returnedError {
			why = reason.NoResponse
			p.invalidate(http.StatusOK, h)
		}
		p.report.detail = cmp.Or(p.report.detail, why)
		p.setHeader(h)
		return
	}
	trailer := trailerOf(p.header, p.trailers)
	putTrailer(p.w.Header(), trailer)
	if f := p.fetch; p.keeping() && !failed && (f.length < 0 || f.received == f.length) {
		if f.endSpill(trailer == nil); f.keeping {
			f.complete(trailer)
		}
	}
}

// release gives up whatever has not been stored by now.
func (p *passWriter) release() {
	if f := p.fetch; f != nil {
		p.fetch = nil
		f.body.Close(nil)
		f.endSpill(false)
		p.route.cache.fetches.remove(&f.watch)
	}
}
