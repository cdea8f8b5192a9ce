package trace

import (
	"errors"
	"strconv"
)

// Sample returns a trace of all the requests for one object in oneIn. The caller must close it.
func (t *Trace) Sample(oneIn int) (*Trace, error) {
	b, err := NewBuilder(t.Name)
	if err != nil {
		return nil, err
	}
	err = t.Each(func(ids []ID) error {
		for _, id := range ids {
			if Hash(id)%uint64(oneIn) != 0 {
				continue
			}
			if err := b.Add(Request{strconv.FormatUint(uint64(id), 10), t.Objects[id].Size, t.Objects[id].Cost}); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, errors.Join(err, b.Abandon())
	}
	return b.Finish()
}
