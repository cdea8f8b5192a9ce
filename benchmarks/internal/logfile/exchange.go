package logfile

import (
	"bytes"
	"strings"
	"time"

	"github.com/go-faster/jx"

	"github.com/hotset/hotset/benchmarks/internal/trace"
)

// exchange is what one entry of Caddy's log says of a request and its response.
// Its slices are valid until the decoder's next line.
type exchange struct {
	logger, method, host, uri []byte
	status                    int
	size                      []byte // nil if not logged
	duration                  time.Duration
	authorization             bool

	cacheControl, contentRange []byte // JSON lists of values
	fromCache                  bool
	refusal                    Reason
}

// exchangeDecoder reads an entry in one pass without allocating. Decoding is most of the
// time that a replay of Caddy's log takes.
type exchangeDecoder struct {
	json jx.Decoder
	line []byte
}

// decode ignores text before the JSON object, as journald, Docker Compose and Caddy's
// console format put some there.
func (x *exchangeDecoder) decode(text string) (e exchange, ok bool) {
	start := strings.IndexByte(text, '{')
	if start < 0 {
		return e, false
	}
	x.line = append(x.line[:0], text...)
	x.json.ResetBytes(x.line[start:])
	e.logger, e.duration = x.line[:start], trace.Unknown // the console format names the logger first
	if x.json.ObjBytes(e.field) != nil {
		return e, false
	}
	// The error log and the reverse proxy's debug log repeat a request and its status.
	repeat := has(e.logger, "http.log.error") || has(e.logger, "http.handlers.")
	return e, len(e.uri) > 0 && e.status != 0 && !repeat
}

func has(text []byte, part string) bool { return bytes.Contains(text, []byte(part)) }

// scalar returns a string's content, a number's digits, or else nil.
func scalar(d *jx.Decoder) ([]byte, error) {
	switch d.Next() {
	case jx.String:
		return d.StrBytes()
	case jx.Number:
		return d.Raw()
	default:
		return nil, d.Skip()
	}
}

// object accepts null, which is what a filter leaves of the headers that it removes.
func object(d *jx.Decoder, field func(*jx.Decoder, []byte) error) error {
	if d.Next() != jx.Object {
		return d.Skip()
	}
	return d.ObjBytes(field)
}

func (e *exchange) field(d *jx.Decoder, name []byte) (err error) {
	var value []byte
	switch string(name) {
	case "request":
		err = object(d, e.requestField)
	case "resp_headers":
		err = object(d, e.responseHeader)
	case "logger":
		e.logger, err = scalar(d)
	case "size":
		e.size, err = scalar(d)
	case "status":
		value, err = scalar(d)
		e.status = parseStatus(string(value))
	case "duration":
		value, err = scalar(d)
		e.duration = parseDuration(string(value), time.Second)
	default:
		err = d.Skip()
	}
	return err
}

func (e *exchange) requestField(d *jx.Decoder, name []byte) (err error) {
	switch string(name) {
	case "method":
		e.method, err = scalar(d)
	case "host":
		e.host, err = scalar(d)
	case "uri":
		e.uri, err = scalar(d)
	case "headers":
		err = object(d, e.requestHeader)
	default:
		err = d.Skip()
	}
	return err
}

func (e *exchange) requestHeader(d *jx.Decoder, name []byte) error {
	e.authorization = e.authorization || string(name) == "Authorization"
	return d.Skip()
}

func (e *exchange) responseHeader(d *jx.Decoder, name []byte) error {
	values, err := d.Raw()
	switch string(name) {
	case "Cache-Control":
		e.cacheControl = values
	case "Content-Range":
		e.contentRange = values
	case "Cache-Status":
		e.fromCache = has(values, "; hit") || has(values, ";hit")
	case "Set-Cookie":
		e.refusal = setsCookie
	case "Vary":
		if has(values, "*") {
			e.refusal = variesOnAll
		}
	case "Content-Type":
		if has(values, "event-stream") {
			e.refusal = eventStream
		}
	}
	return err
}
