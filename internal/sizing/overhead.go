package sizing

const (
	minPlaces = 16
	maxPlaces = 1000

	advisorBytes = 512
	fixedBytes   = 18 << 10
	placeBytes   = 1500
)

// placesFor returns the size of the miniatures, or 0 if the capacity cannot pay for useful ones.
func placesFor(capacity int64) int {
	places := min((capacity/100*3-fixedBytes)/placeBytes, maxPlaces)
	if places < minPlaces {
		return 0
	}
	return int(places)
}

// Overhead is the most heap that an advisor for this capacity holds.
func Overhead(capacity int64) int64 {
	places := placesFor(capacity)
	if places == 0 {
		return advisorBytes
	}
	return fixedBytes + int64(places)*placeBytes
}
