package record

import (
	"fmt"

	"github.com/hotset/hotset/internal/purge"
)

type order struct {
	All      bool        `cbor:"1,keyasint,omitempty"`
	URLs     [][2]string `cbor:"2,keyasint,omitempty"` // host, target
	Prefixes [][2]string `cbor:"3,keyasint,omitempty"`
	Hosts    []string    `cbor:"4,keyasint,omitempty"`
	Tags     []string    `cbor:"5,keyasint,omitempty"`
	Bans     [][4]string `cbor:"6,keyasint,omitempty"` // host, target, content type, tag
	Within   string      `cbor:"7,keyasint,omitempty"`
	Soft     bool        `cbor:"8,keyasint,omitempty"`
}

// EncodePurge returns a filter's order.
func EncodePurge(f *purge.Filter) []byte {
	pair := func(u purge.URL) [2]string { return [2]string{u.Host, u.Target} }
	b, _ := encoding.Marshal(order{ // every field has an encoding
		All: f.All, URLs: convert(f.URLs, pair), Prefixes: convert(f.Prefixes, pair), Hosts: f.Hosts, Tags: f.Tags,
		Bans:   convert(f.Bans, func(b purge.Ban) [4]string { return [4]string{b.Host, b.Target, b.ContentType, b.Tag} }),
		Within: f.Within, Soft: f.Soft,
	})
	return b
}

// DecodePurge undoes [EncodePurge].
func DecodePurge(b []byte) (*purge.Filter, error) {
	var r order
	if err := decoding.Unmarshal(b, &r); err != nil {
		return nil, fmt.Errorf("damaged purge record: %w", err)
	}
	url := func(pair [2]string) purge.URL { return purge.URL{Host: pair[0], Target: pair[1]} }
	return purge.Compile(purge.Order{
		All: r.All, URLs: convert(r.URLs, url), Prefixes: convert(r.Prefixes, url), Hosts: r.Hosts, Tags: r.Tags,
		Bans: convert(r.Bans, func(b [4]string) purge.Ban {
			return purge.Ban{Host: b[0], Target: b[1], ContentType: b[2], Tag: b[3]}
		}),
		Within: r.Within, Soft: r.Soft,
	})
}

func convert[From, To any](list []From, each func(From) To) (converted []To) {
	for _, member := range list {
		converted = append(converted, each(member))
	}
	return converted
}
