package policy

// list is an intrusive list of items, with the most recent at the head.
type list[V any] struct {
	head, tail *Item[V]
}
