package policy_test

import (
	"fmt"
	"hash/maphash"

	"github.com/hotset/hotset/policy"
)

// A page that has had a hit outlasts a crawl a hundred times the cache's size.
func Example() {
	items := map[string]*policy.Item[string]{}
	p, err := policy.New(policy.Config{Capacity: 100_000}, func(it *policy.Item[string]) {
		delete(items, it.Value)
	})
	if err != nil {
		panic(err)
	}

	seed := maphash.MakeSeed()
	request := func(path string) (hit bool) {
		if it, ok := items[path]; ok {
			p.Access(it)
			return true
		}
		it := new(policy.Item[string])
		it.Init(path, maphash.String(seed, path), 1000, 0)
		items[path] = it
		p.Add(it)
		return false
	}

	fmt.Println(request("/"), request("/"))
	for page := range 10_000 {
		request(fmt.Sprint("/archive/", page))
	}
	fmt.Println(request("/"))
	// Output:
	// false true
	// true
}
