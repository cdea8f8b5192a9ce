package sim

import "github.com/hotset/hotset/benchmarks/internal/trace"

const (
	s3SmallShare  = 10 // the small queue holds a tenth of the bytes
	s3PromoteHits = 2  // hits in the small queue that earn a place in main
	s3MaxHits     = 3
)

// s3fifo is S3-FIFO (Yang and others, SOSP 2023): newcomers wait in a small queue, and enter
// the main one if they are hit there or return while a ghost queue remembers them.
type s3fifo struct {
	objects            []trace.Object
	nodes              []s3Node // by ID
	small, main, ghost s3Queue
	capacity           int64
}

type s3Node struct {
	queue        *s3Queue
	older, newer trace.ID
	hits         uint8
}

// s3Queue is a doubly linked list. Its ends mean nothing while it is empty.
type s3Queue struct {
	oldest, newest trace.ID
	bytes          int64
}

func newS3FIFO(objects []trace.Object, capacity int64) (Cache, error) {
	return &s3fifo{objects: objects, nodes: make([]s3Node, len(objects)), capacity: capacity}, nil
}

func (c *s3fifo) Request(id trace.ID) bool {
	node, target := &c.nodes[id], &c.small
	switch node.queue {
	case &c.small, &c.main:
		node.hits = min(node.hits+1, s3MaxHits)
		return true
	case &c.ghost:
		c.unlink(id)
		target = &c.main
	}
	for c.small.bytes+c.main.bytes+c.objects[id].Size > c.capacity {
		if c.small.bytes > c.capacity/s3SmallShare || c.main.bytes == 0 {
			c.stepSmall()
		} else {
			c.stepMain()
		}
	}
	node.hits = 0
	c.push(target, id)
	return false
}

func (c *s3fifo) stepSmall() {
	id := c.small.oldest
	c.unlink(id)
	if node := &c.nodes[id]; node.hits >= s3PromoteHits {
		node.hits = 0
		c.push(&c.main, id)
		return
	}
	c.push(&c.ghost, id)
	for c.ghost.bytes > c.capacity-c.capacity/s3SmallShare {
		c.unlink(c.ghost.oldest)
	}
}

func (c *s3fifo) stepMain() {
	id := c.main.oldest
	c.unlink(id)
	if node := &c.nodes[id]; node.hits > 0 {
		node.hits--
		c.push(&c.main, id)
	}
}

func (c *s3fifo) push(q *s3Queue, id trace.ID) {
	if q.bytes == 0 {
		q.oldest = id
	} else {
		c.nodes[q.newest].newer = id
	}
	c.nodes[id].queue, c.nodes[id].older = q, q.newest
	q.newest = id
	q.bytes += c.objects[id].Size
}

func (c *s3fifo) unlink(id trace.ID) {
	node := &c.nodes[id]
	q := node.queue
	if id == q.oldest {
		q.oldest = node.newer
	} else {
		c.nodes[node.older].newer = node.newer
	}
	if id == q.newest {
		q.newest = node.older
	} else {
		c.nodes[node.newer].older = node.older
	}
	q.bytes -= c.objects[id].Size
	node.queue = nil
}
