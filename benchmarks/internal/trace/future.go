package trace

import (
	"math"
	"slices"
)

// Never stands for the position of a request that does not come.
const Never = math.MaxUint32

// EachWithFuture is like Each, and also gives for each request the position, counted
// from 0, of the next request for the same object.
func (t *Trace) EachWithFuture(visit func(ids []ID, next []uint32) error) error {
	t.futureOnce.Do(func() { t.futureErr = t.writeFuture() })
	if t.futureErr != nil {
		return t.futureErr
	}
	var b block
	var n int64
	return t.Each(func(ids []ID) error {
		next, err := t.future.read(n, &b)
		if err != nil {
			return err
		}
		n++
		return visit(ids, next)
	})
}

// writeFuture walks the requests backwards, so it needs only one position an object.
func (t *Trace) writeFuture() (err error) {
	if t.future, err = newSpool(); err != nil {
		return err
	}
	upcoming := slices.Repeat([]uint32{Never}, len(t.Objects))
	position := uint32(t.Requests)
	var b block
	for n := t.requests.blocks() - 1; n >= 0; n-- {
		words, err := t.requests.read(n, &b)
		if err != nil {
			return err
		}
		for i, id := range slices.Backward(words) {
			position--
			words[i], upcoming[id] = upcoming[id], position
		}
		if err := t.future.write(n, words, &b); err != nil {
			return err
		}
	}
	return nil
}
