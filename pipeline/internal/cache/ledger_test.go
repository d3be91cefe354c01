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
