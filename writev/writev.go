// Package writev saves net/http a system call and a packet for each plain HTTP/1.1 response that is
// larger than 4 KiB.
//
// net/http writes through a buffer of that size. A larger response leaves in two writes: the header
// with the start of the body, then the rest. [Listener] holds the first back and sends both at
// once. It does nothing for TLS or HTTP/2.
package writev

import (
	"bytes"
	"io"
	"net"
	"sync"
	"time"
)

const (
	// bufferSize is that of net/http's writer. A write of just this size almost always means that
	// the buffer overflowed, and that the rest follows at once.
	bufferSize = 4096
	// maxHold bounds the delay when it does not, as after a flush at just that length.
	maxHold = time.Millisecond
)

var statusLine = []byte("HTTP/1.1 ")

// Listener wraps the TCP connections that l accepts, and returns any other kind as it is.
func Listener(l net.Listener) net.Listener { return listener{l} }

type listener struct{ net.Listener }

func (l listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if tcp, ok := accepted.(*net.TCPConn); ok {
		return &conn{Conn: tcp, tcp: tcp}, err
	}
	return accepted, err
}

// conn embeds the interface, so that no method of the TCP connection can write past held bytes.
type conn struct {
	net.Conn
	tcp *net.TCPConn

	mu    sync.Mutex // guards the fields below, and orders the writes
	held  []byte
	timer *time.Timer
	err   error // from sending held bytes; the stream has a gap, so nothing may follow
}

func (c *conn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.err != nil:
		return 0, c.err
	case len(c.held) > 0:
		return c.sendHeld(p)
	case len(p) == bufferSize && bytes.HasPrefix(p, statusLine):
		c.hold(p)
		return len(p), nil
	}
	return c.tcp.Write(p)
}

func (c *conn) hold(p []byte) {
	c.held = append(c.held, p...)
	if c.timer == nil {
		c.timer = time.AfterFunc(maxHold, func() { _ = c.flush() }) // the next write reports a failure
	} else {
		c.timer.Reset(maxHold)
	}
}

// sendHeld writes the held bytes and then p, and returns how much of p it wrote.
func (c *conn) sendHeld(p []byte) (int, error) {
	c.timer.Stop()
	both := net.Buffers{c.held, p}
	c.held = c.held[:0]
	n, err := both.WriteTo(c.tcp)
	if n < bufferSize {
		c.err = err
	}
	return max(int(n)-bufferSize, 0), err
}

func (c *conn) flush() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.held) > 0 {
		_, _ = c.sendHeld(nil) // it sets c.err
	}
	return c.err
}

// ReadFrom keeps sendfile available to net/http.
func (c *conn) ReadFrom(r io.Reader) (int64, error) {
	if err := c.flush(); err != nil {
		return 0, err
	}
	return c.tcp.ReadFrom(r)
}

// CloseWrite lets net/http end a response cleanly while a request's body is still arriving.
func (c *conn) CloseWrite() error {
	if err := c.flush(); err != nil {
		return err
	}
	return c.tcp.CloseWrite()
}

// Close sends what is held. It must also interrupt a blocked write, so it waits only so long.
func (c *conn) Close() error {
	_ = c.tcp.SetWriteDeadline(time.Now().Add(time.Second)) // if the socket is broken, Close says so
	_ = c.flush()
	return c.tcp.Close()
}
