package logfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MaxLine is the length in bytes of the longest line, without its ending.
	MaxLine = 1 << 20

	sampleLines   = 200
	sampleBytes   = 1 << 20
	readBuffer    = 64 << 10
	maxZstdWindow = 128 << 20 // what the zstd command accepts by default
)

type line struct {
	number int64
	text   string
}

// lineReader yields the lines of a file that are not blank.
type lineReader struct {
	scanner *bufio.Scanner
	number  int64
	peeked  []line
	close   func()
}

func openLines(r io.Reader) (*lineReader, error) {
	plain, closePlain, err := decompress(bufio.NewReaderSize(r, readBuffer))
	if err != nil {
		return nil, err
	}
	scanner := bufio.NewScanner(transform.NewReader(plain, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(make([]byte, readBuffer), MaxLine+len("\r\n"))
	scanner.Split(splitLines)
	return &lineReader{scanner: scanner, close: closePlain}, nil
}

// decompress goes by the first bytes, because standard input has no extension.
func decompress(r *bufio.Reader) (io.Reader, func(), error) {
	magic, err := r.Peek(4)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, nil, err
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		z, err := gzip.NewReader(r)
		return z, func() {}, err
	case string(magic) == "\x28\xb5\x2f\xfd", string(magic) == "\x50\x2a\x4d\x18": // a frame, or pzstd's skippable one
		z, err := zstd.NewReader(r, zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, nil, err
		}
		return z, z.Close, nil
	}
	return r, func() {}, nil
}

// splitLines ends a line at LF, CRLF or CR.
func splitLines(data []byte, atEOF bool) (advance int, token []byte, err error) {
	end := lineEnd(data)
	switch {
	case end < 0 && atEOF && len(data) > 0:
		return len(data), data, nil
	case end < 0, data[end] == '\r' && end+1 == len(data) && !atEOF:
		return 0, nil, nil
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end], nil
	}
	return end + 1, data[:end], nil
}

// lineEnd is bytes.IndexAny(data, "\r\n"), several times as fast on long lines.
func lineEnd(data []byte) int {
	const stride = 512
	for start := 0; start < len(data); start += stride {
		part := data[start:min(start+stride, len(data))]
		lf := bytes.IndexByte(part, '\n')
		if lf >= 0 {
			part = part[:lf]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			return start + cr
		} else if lf >= 0 {
			return start + lf
		}
	}
	return -1
}

// peek returns the first lines, which next then returns again.
func (r *lineReader) peek() ([]line, error) {
	for size := 0; len(r.peeked) < sampleLines && size < sampleBytes; {
		l, err := r.scan()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		r.peeked = append(r.peeked, l)
		size += len(l.text)
	}
	return r.peeked, nil
}

func (r *lineReader) next() (line, error) {
	if len(r.peeked) == 0 {
		return r.scan()
	}
	l := r.peeked[0]
	r.peeked = r.peeked[1:]
	return l, nil
}

func (r *lineReader) scan() (line, error) {
	for r.scanner.Scan() {
		r.number++
		if len(r.scanner.Bytes()) > MaxLine {
			return line{}, tooLong(r.number)
		}
		// Files that were joined with cat keep their byte-order marks.
		text := strings.TrimPrefix(r.scanner.Text(), "\ufeff")
		if strings.ContainsFunc(text, isContent) {
			return line{r.number, text}, nil
		}
	}
	switch err := r.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return line{}, tooLong(r.number + 1)
	case err != nil:
		return line{}, fmt.Errorf("the file is damaged or cut short after line %d: %w", r.number, err)
	}
	return line{}, io.EOF
}

// isContent is false for all that a spreadsheet's empty row holds, and for DOS's end-of-file mark.
func isContent(r rune) bool { return !strings.ContainsRune(" \t,;|\x1a\u00a0", r) }

func tooLong(number int64) error {
	return fmt.Errorf("line %d is longer than the limit of 1 MiB", number)
}
