package index

import "github.com/hotset/hotset/internal/store"

// link puts a file in the list of one URL or tag.
type link struct {
	prev, next *link
	file       *File
}

// lists holds the head of each list. A link joins at the head, and keeps its next pointer when it
// leaves, so a walk may release the lock and still meet every link that stays.
type lists map[uint64]*link

func (ls lists) add(label uint64, l *link) {
	if l.next = ls[label]; l.next != nil {
		l.next.prev = l
	}
	ls[label] = l
}

func (ls lists) remove(label uint64, l *link) {
	if l.next != nil {
		l.next.prev = l.prev
	}
	switch {
	case l.prev != nil:
		l.prev.next = l.next
	case l.next != nil:
		ls[label] = l.next
	default:
		delete(ls, label)
	}
	l.prev = nil
}

func (x *Index) label(f *File) {
	f.links = make([]link, 1+f.tags.Len())
	x.eachLink(f, lists.add)
	x.heap += f.heap()
}

func (x *Index) unlabel(f *File) {
	if f.links != nil {
		x.heap -= f.heap()
		x.eachLink(f, lists.remove)
		f.links = nil
	}
}

func (x *Index) eachLink(f *File, do func(lists, uint64, *link)) {
	f.links[0].file = f
	do(x.urls, f.Name.URL, &f.links[0])
	i := 1
	for tag := range f.tags.All() {
		f.links[i].file = f
		do(x.tags, uint64(store.TagLabel(tag)), &f.links[i])
		i++
	}
}

// batchSize is how many files a walk handles while hits wait.
const batchSize = 256

// walk hands files to a visitor in batches. Its methods are called with the lock held, and release
// it while the visitor runs.
type walk struct {
	x     *Index
	visit func([]*File)
	batch []*File
}

func (w *walk) list(l *link) {
	for ; l != nil; l = l.next {
		if w.batch = append(w.batch, l.file); len(w.batch) == batchSize {
			w.flush()
		}
	}
}

func (w *walk) flush() {
	if len(w.batch) > 0 {
		w.x.mu.Unlock()
		w.visit(w.batch)
		w.x.mu.Lock()
		w.batch = w.batch[:0]
	}
}

func (w *walk) all() {
	for _, head := range w.x.urls {
		w.list(head)
	}
	w.flush()
}

// eachLive calls do, with the lock held, for every file that is live throughout.
func (x *Index) eachLive(do func(*File)) {
	x.mu.Lock()
	defer x.mu.Unlock()
	w := walk{x: x, visit: func(files []*File) {
		x.mu.Lock()
		defer x.mu.Unlock()
		for _, f := range files {
			if f.state == live {
				do(f)
			}
		}
	}}
	w.all()
}
