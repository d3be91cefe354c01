package table

import (
	"context"

	"github.com/embaudit/embaudit/storage/table/internal/refusal"
	"github.com/embaudit/embaudit/storage/table/internal/text"
)

// Names reads a text file that has a name on each line. It leaves out blank
// lines and the space around names.
func Names(ctx context.Context, location string) (names []string, err error) {
	p, err := statPart(ctx, location)
	if err != nil {
		return nil, err
	} else if p == nil {
		return nil, refusal.New("there is no such file").In(location)
	}
	f, err := p.open(ctx, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if err := p.guard(ctx, f, func() (err error) { names, err = text.Names(f); return err }); err != nil {
		return nil, err
	}
	return names, nil
}
