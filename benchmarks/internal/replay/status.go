package replay

import (
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/term"
)

const eraseLine = "\r\x1b[K"

// status writes notes to standard error and, on a terminal, one line of progress below them.
// A failure to write either is not worth ending a replay for.
type status struct {
	out   io.Writer
	width int // 0 unless out is a terminal

	mu    sync.Mutex
	shown string
}

func newStatus(out io.Writer) *status {
	s := &status{out: out}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		if s.width, _, _ = term.GetSize(int(file.Fd())); s.width < 2 {
			s.width = 80
		}
	}
	return s
}

func (s *status) show(progress string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.width > 0 && progress != s.shown {
		s.shown = progress
		_, _ = fmt.Fprintf(s.out, "%s%.*s", eraseLine, s.width-1, progress) // a line that wraps cannot be erased
	}
}

func (s *status) clear() { s.show("") }

func (s *status) note(text string) {
	s.clear()
	_, _ = fmt.Fprintln(s.out, text)
}
