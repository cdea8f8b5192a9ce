package cache

import (
	"bufio"
	"cmp"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/hotset/hotset/internal/clock"
	"github.com/hotset/hotset/internal/field"
	"github.com/hotset/hotset/internal/purge"
	"github.com/hotset/hotset/internal/reason"
	"github.com/hotset/hotset/internal/validator"
)

// bypass forwards a request that the cache cannot answer.
func (x *exchange) bypass(why reason.Reason) error {
	x.report = report{outcome: outcomeBypass, forward: "bypass", detail: why}
	if x.r.Method == http.MethodGet || x.r.Method == http.MethodHead {
		x.route.cache.memo.decide(&x.key, decision{why: why, at: clock.Now().UnixNano()})
	}
	switch why {
	case reason.Method:
		x.report.forward = "method"
	case reason.Upgrade: // the origin takes the connection over, header and all
		x.countRequest()
		x.report.stamp(x.w.Header())
		return x.origin.ServeHTTP(x.w, x.r)
	}
	return x.pass()
}

// pass runs the origin on the client's goroutine, with the client's own conditions and range.
func (x *exchange) pass() error {
	x.turnToWhole()
	p := &passWriter{
		w: x.w, route: x.route, subject: x.subject, header: http.Header{},
		report: x.report, expected: x.expected, method: x.r.Method,
	}
	if x.report.outcome != outcomeBypass || x.report.detail == reason.Method && x.r.Method == http.MethodPost && !x.keyTooLong() {
		p.fetch = new(fetch)
		// What the origin saw must be what the key says, and a body that ends early must show.
		p.mayKeep = !x.respelled && underServer(x.r.Context()) && (x.r.ContentLength == 0 || p.method == http.MethodPost)
		x.initFetch(p.fetch)
	}
	if original := x.r.Header; x.editHeader() {
		defer func() { x.r.Header = original }()
	}
	defer func() {
		p.release()
		x.report, x.sent, x.bytes = p.report, p.sent, p.bytes
	}()
	err := x.origin.ServeHTTP(p, x.r)
	p.finish(err != nil || x.r.Context().Err() != nil, err != nil)
	return err
}

// editHeader gives the request a header without the marks of our compressed copies, which would
// mean nothing to the origin. It reports whether it replaced the header.
func (x *exchange) editHeader() bool {
	lines := x.r.Header["If-Match"]
	if len(lines) == 0 || len(x.route.codings) == 0 {
		return false
	}
	var tags []string
	for tag := range validator.Tags(lines) {
		tags = append(tags, validator.PlainTag(tag))
	}
	x.r.Header = x.r.Header.Clone()
	x.r.Header.Set("If-Match", strings.Join(tags, ", "))
	return true
}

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
