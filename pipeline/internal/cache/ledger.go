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
type ledger struct {
	capacity int64
	evicted  func(key string) // optional; called with mu held

	mu    sync.Mutex
	used  int64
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
	case l.makeRoom(size, idleSince):
		it.place, it.slot = l.held.PushFront(it), new(slot)
		l.used += it.size
	}
	return it.slot
}

func (l *ledger) makeRoom(size int64, idleSince time.Time) bool {
	if size > l.capacity {
		return false
	}
	for l.used+size > l.capacity {
		oldest := l.held.Back().Value.(*item)
		if !oldest.last.Before(idleSince) {
			return false
		}
		l.evict(oldest)
	}
	return true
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
