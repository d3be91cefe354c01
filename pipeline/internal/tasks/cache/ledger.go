package cache

import (
	"container/list"
	"sync"
	"time"
)

// headStart is how long an item must lie unused before one that was never
// asked for may take its place.
const headStart = time.Minute

// A ledger decides which items to hold within a capacity.
//
// Greedy rounds scan their shards in a cycle. LRU would then evict each shard
// just before its next use, and hit nothing. So an item only replaces others
// that have gone unused since its own last request but one. In a cycle there
// are none: what fits stays pinned and the rest streams. When the work moves
// on, the old items fall idle and give way.
//
// Shards are the bulk, and the cheapest to load again for their size. So they
// also give way to any other kind of item, and to tasks that borrow memory.
// What is derived from them gives way next.
type ledger struct {
	capacity int64
	evicted  func(key string) // optional; called with mu held

	mu    sync.Mutex
	used  int64
	lent  int64
	items map[string]*item
	held  list.List // of *item, the most recently used first
}

type item struct {
	key          string
	size         int64
	last, before time.Time     // the two latest requests
	place        *list.Element // nil unless held
	slot         *slot
}

// A slot has a held item's value. Users that got it before an eviction keep it.
type slot struct {
	sync.Mutex
	value any
}

// request returns the item's slot, or nil if the item is not to be held.
func (l *ledger) request(key string, size int64, now time.Time) *slot {
	l.mu.Lock()
	defer l.mu.Unlock()
	it := l.items[key]
	if it == nil {
		if l.items == nil {
			l.items = map[string]*item{}
		}
		it = &item{key: key, size: size, last: now.Add(-headStart), before: now.Add(-headStart)}
		l.items[key] = it
	}
	idleSince := it.before
	it.before, it.last = it.last, now
	switch {
	case it.place != nil:
		l.held.MoveToFront(it.place)
	case l.makeRoom(it, idleSince):
		it.place, it.slot = l.held.PushFront(it), new(slot)
		l.used += it.size
	}
	return it.slot
}

func (l *ledger) makeRoom(it *item, idleSince time.Time) bool {
	if l.lent+it.size > l.capacity {
		return false
	}
	if !isShard(it) {
		l.evictFor(it.size, isShard)
	}
	if !isShard(it) && !isDerived(it) {
		l.evictFor(it.size, isDerived)
	}
	for !l.fits(it.size) {
		oldest := l.held.Back().Value.(*item)
		if !oldest.last.Before(idleSince) {
			return false
		}
		l.evict(oldest)
	}
	return true
}

func (l *ledger) fits(size int64) bool { return l.used+l.lent+size <= l.capacity }

// evictFor evicts items that match, the least recently used first, until size fits.
func (l *ledger) evictFor(size int64, match func(*item) bool) {
	for e := l.held.Back(); e != nil && !l.fits(size); {
		it := e.Value.(*item)
		if e = e.Prev(); match(it) {
			l.evict(it)
		}
	}
}

// lend takes bytes from the capacity, or gives them back if they are negative.
func (l *ledger) lend(bytes int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lent += bytes
	l.evictFor(0, isShard)
	l.evictFor(0, isDerived)
	l.evictFor(0, func(*item) bool { return true })
}

func (l *ledger) evict(it *item) {
	if it.place == nil {
		return
	}
	l.held.Remove(it.place)
	l.used -= it.size
	it.place, it.slot = nil, nil
	if l.evicted != nil {
		l.evicted(it.key)
	}
}

// forget drops the items that match.
func (l *ledger) forget(match func(*item) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for key, it := range l.items {
		if match(it) {
			l.evict(it)
			delete(l.items, key)
		}
	}
}

// tally counts the held items that match, and the bytes of all.
func (l *ledger) tally(match func(*item) bool) (count int, used int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, it := range l.items {
		if it.place != nil && match(it) {
			count++
		}
	}
	return count, l.used
}

// peek returns the item's slot if it is held, and does not count as a request.
func (l *ledger) peek(key string) *slot {
	l.mu.Lock()
	defer l.mu.Unlock()
	if it := l.items[key]; it != nil {
		return it.slot
	}
	return nil
}
