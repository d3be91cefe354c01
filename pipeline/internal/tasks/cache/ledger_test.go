package cache

import (
	"fmt"
	"testing"
	"time"
)

// scan requests the items from to to-1 in turn, and counts those that were held already.
func scan(l *ledger, clock *time.Time, from, to int) (hits int) {
	for i := from; i < to; i++ {
		*clock = clock.Add(time.Second)
		if s := l.request(fmt.Sprint(i), 1, *clock); s != nil {
			if s.value != nil {
				hits++
			}
			s.value = i
		}
	}
	return hits
}

func TestACycleKeepsWhatFits(t *testing.T) {
	for _, items := range []int{10, 11, 30, 500} { // a cycle of 500 outlasts the head start
		l, clock := &ledger{capacity: 10}, time.Now()
		for cycle := range 6 {
			if hits := scan(l, &clock, 0, items); (cycle >= 3 || cycle >= 1 && items < 60) && hits != 10 || l.used > 10 {
				t.Errorf("cycle %d over %d items: %d hits, %d held", cycle, items, hits, l.used)
			}
		}
	}
}

func TestIdleItemsGiveWay(t *testing.T) {
	var evicted int
	l, clock := &ledger{capacity: 10, evicted: func(string) { evicted++ }}, time.Now()
	scan(l, &clock, 0, 10)
	for range 3 {
		scan(l, &clock, 10, 16)
	}
	if hits := scan(l, &clock, 10, 16); hits != 6 || evicted != 6 {
		t.Errorf("%d hits and %d evictions, want 6 of each", hits, evicted)
	}

	clock = clock.Add(2 * headStart)
	scan(l, &clock, 20, 30)
	if hits := scan(l, &clock, 20, 30); hits != 10 {
		t.Errorf("after a pause, new items had %d hits, want 10 at once", hits)
	}
	if l.request("large", 11, clock.Add(time.Hour)) != nil || l.used != 10 {
		t.Error("an item larger than the capacity was held, or evicted others")
	}
}

func TestShardsGiveWayToOtherItemsAndToTasks(t *testing.T) {
	l, now := &ledger{capacity: 10}, time.Now()
	held := func() (shards int, others int64) {
		shards, used := l.tally(isShard)
		return shards, used - int64(shards)
	}
	for i := range 12 {
		l.request(fmt.Sprint(shardPrefix, i), 1, now)
	}
	l.request(valuePrefix+"probes", 3, now)
	for _, c := range []struct {
		lend   int64
		shards int
		others int64
	}{{0, 7, 3}, {5, 2, 3}, {4, 0, 0}, {-9, 0, 0}} {
		l.lend(c.lend)
		if shards, others := held(); shards != c.shards || others != c.others {
			t.Errorf("after lending %d more it holds %d shards and %d else, want %+v", c.lend, shards, others, c)
		}
	}
	if l.request(valuePrefix+"study", 10, now) == nil {
		t.Error("what was lent did not come back")
	}
}
