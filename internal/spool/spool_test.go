package spool

import (
	"bytes"
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func budgetOf(limit int64) *Budget {
	b := new(Budget)
	b.SetLimit(limit)
	return b
}

// client reads a spool on its own goroutine.
type client struct {
	got     bytes.Buffer
	flushes int
	err     chan error
}

func read(s *Spool, through func(io.Writer) io.Writer) *client {
	c, r := &client{err: make(chan error, 1)}, s.Open()
	go func() {
		defer r.Close()
		_, err := r.Copy(context.Background(), through(&c.got), func() { c.flushes++ }, 0, -1)
		c.err <- err
	}()
	return c
}

func promptly(w io.Writer) io.Writer { return w }

// gated blocks every write until the gate is closed.
type gated struct {
	io.Writer
	gate chan struct{}
}

func (g gated) Write(p []byte) (int, error) {
	<-g.gate
	return g.Writer.Write(p)
}

func after(gate chan struct{}) func(io.Writer) io.Writer {
	return func(w io.Writer) io.Writer { return gated{w, gate} }
}

func TestASlowReaderOfAKeptBodyDelaysNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s Spool
		budget, gate := budgetOf(1000), make(chan struct{})
		require.NoError(t, s.Keep(budget, 100, -1))
		slow, quick := read(&s, after(gate)), read(&s, promptly)
		for _, part := range []string{"one ", "two ", "three"} {
			require.NoError(t, s.Append([]byte(part)))
			synctest.Wait()
		}
		s.Seal(func(body []byte) { assert.Equal(t, "one two three", string(body)) })
		s.Close(nil)
		require.NoError(t, <-quick.err)
		assert.Zero(t, quick.flushes, "a quick body leaves in one piece")
		assert.Zero(t, budget.Used())

		close(gate)
		require.NoError(t, <-slow.err)
		assert.Equal(t, "one two three", slow.got.String())
	})
}

func TestTheEndOfABodyIsHiddenUntilItIsCommitted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s Spool
		require.NoError(t, s.Keep(budgetOf(1000), 100, 4))
		c := read(&s, promptly)
		require.NoError(t, s.Append([]byte("body")))
		s.Seal(func([]byte) {
			synctest.Wait()
			assert.Zero(t, c.got.Len())
		})
		s.Close(nil)
		require.NoError(t, <-c.err)
		assert.Equal(t, "body", c.got.String())
	})
}

func TestABodyThatOutgrowsItsLimitBecomesAStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s Spool
		budget, gate := budgetOf(1000), make(chan struct{})
		require.NoError(t, s.Keep(budget, 10, -1))
		stalled, quick := read(&s, after(gate)), read(&s, promptly)
		require.NoError(t, s.Append([]byte("start")))

		rest := bytes.Repeat([]byte("0123456789"), piece)
		require.ErrorIs(t, s.Append(rest), ErrTooLarge)
		require.NoError(t, s.Stream(t.Context(), rest))
		assert.Less(t, cap(s.buf), 2*piece)
		assert.Zero(t, budget.Used())
		assert.Nil(t, s.Open(), "the start is gone")
		s.Close(nil)

		require.NoError(t, <-quick.err)
		assert.True(t, quick.got.String() == "start"+string(rest))
		close(gate)
		require.ErrorIs(t, <-stalled.err, ErrStalled)
		assert.Equal(t, "start", stalled.got.String())
	})
}

func TestAStreamEndsWithItsLastReader(t *testing.T) {
	var s Spool
	r := s.Open()
	require.NoError(t, s.Stream(t.Context(), []byte("a")))
	r.Close()
	require.ErrorIs(t, s.Stream(t.Context(), []byte("b")), ErrNoReaders)
}

func TestReadersGetTheWritersError(t *testing.T) {
	var s Spool
	require.NoError(t, s.Keep(budgetOf(1000), 100, -1))
	c, cut := read(&s, promptly), errors.New("cut")
	require.NoError(t, s.Append([]byte("part")))
	s.Close(cut)
	require.ErrorIs(t, <-c.err, cut)
	assert.Equal(t, "part", c.got.String())
}

func TestLargeBodiesLeaveRoomForSmallOnes(t *testing.T) {
	budget := budgetOf(LimitFor(7000))
	require.NoError(t, new(Spool).Keep(budget, 7000, 7000))
	require.ErrorIs(t, new(Spool).Keep(budget, 7000, 500), ErrBudget)
	require.NoError(t, new(Spool).Keep(budget, 7000, 100))
}
