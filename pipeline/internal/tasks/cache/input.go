package cache

import (
	"os"
	"sync"
)

// inputs are the files that shards' vectors lie in. They stay open, so an input
// that is deleted, or replaced by another file, can still be read.
type inputs struct {
	sync.Mutex
	open map[string]*os.File
}

// Input returns a local file, which is open until the cache is closed.
func (c *Cache) Input(path string) (f *os.File, err error) {
	c.inputs.Lock()
	defer c.inputs.Unlock()
	if f = c.inputs.open[path]; f == nil {
		if f, err = os.Open(path); err == nil {
			c.inputs.open[path] = f
		}
	}
	return f, err
}

func (in *inputs) close() {
	in.Lock()
	defer in.Unlock()
	for _, f := range in.open {
		_ = f.Close() // it was only read
	}
	clear(in.open)
}
