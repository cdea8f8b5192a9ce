package trace

import (
	"encoding/binary"
	"fmt"
	"os"
)

const (
	blockWords = 1 << 14
	wordBytes  = 4
)

// spool is a temporary file of 32-bit words, read and written in numbered blocks.
// Every block but the last is full.
type spool struct {
	file     *os.File
	words    int64
	unlinked bool
}

// block is one reader's or writer's scratch space.
type block struct {
	raw   [blockWords * wordBytes]byte
	words [blockWords]uint32
}

func newSpool() (*spool, error) {
	file, err := os.CreateTemp("", "hotset-replay-*")
	if err != nil {
		return nil, spoolError(err)
	}
	// Where an open file can be unlinked, even a killed process leaves nothing behind.
	return &spool{file: file, unlinked: os.Remove(file.Name()) == nil}, nil
}

func (s *spool) blocks() int64 { return (s.words + blockWords - 1) / blockWords }

func (s *spool) write(n int64, words []uint32, b *block) error {
	for i, word := range words {
		binary.LittleEndian.PutUint32(b.raw[i*wordBytes:], word)
	}
	if _, err := s.file.WriteAt(b.raw[:len(words)*wordBytes], n*blockWords*wordBytes); err != nil {
		return spoolError(err)
	}
	s.words = max(s.words, n*blockWords+int64(len(words)))
	return nil
}

func (s *spool) read(n int64, b *block) ([]uint32, error) {
	words := b.words[:min(blockWords, s.words-n*blockWords)]
	if _, err := s.file.ReadAt(b.raw[:len(words)*wordBytes], n*blockWords*wordBytes); err != nil {
		return nil, spoolError(err)
	}
	for i := range words {
		words[i] = binary.LittleEndian.Uint32(b.raw[i*wordBytes:])
	}
	return words, nil
}

func (s *spool) close() error {
	if err := s.file.Close(); err != nil || s.unlinked {
		return err
	}
	return os.Remove(s.file.Name())
}

func spoolError(err error) error {
	return fmt.Errorf("keeping the requests in a temporary file (TMPDIR sets its folder): %w", err)
}
