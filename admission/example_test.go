package admission_test

import (
	"fmt"
	"hash/maphash"

	"github.com/hotset/hotset/admission"
)

func ExampleEstimator() {
	estimator, err := admission.NewEstimator(10_000, 0.01)
	if err != nil {
		panic(err)
	}
	seed := maphash.MakeSeed()
	for _, path := range []string{"/", "/about", "/", "/"} {
		estimator.Record(maphash.String(seed, path))
	}

	_, candidate := estimator.Estimate(maphash.String(seed, "/about"))
	_, victim := estimator.Estimate(maphash.String(seed, "/"))
	fmt.Println(candidate, victim, "admit:", candidate > victim)
	// Output: 1 3 admit: false
}

func ExampleDoorkeeper() {
	doorkeeper, err := admission.NewDoorkeeper(10_000, 0.01)
	if err != nil {
		panic(err)
	}
	key := maphash.String(maphash.MakeSeed(), "/pricing")
	fmt.Println(doorkeeper.Add(key), doorkeeper.Add(key))
	// Output: false true
}

func ExampleSketch() {
	sketch, err := admission.NewSketch(1024)
	if err != nil {
		panic(err)
	}
	key := maphash.String(maphash.MakeSeed(), "/pricing")
	for range 10 {
		sketch.Increment(key)
	}
	fmt.Println(sketch.Estimate(key))
	sketch.Halve()
	fmt.Println(sketch.Estimate(key))
	// Output:
	// 10
	// 5
}
