package doubt

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// fields lists all that a model holds, in the order in which it is stored.
func (m *Model) fields(dims *int32) []any {
	l := &m.linear
	return []any{
		dims, &m.rows, &m.voteScale, &m.blend, &l.usual, &l.perRow,
		&m.labels, &m.logRows, &l.offsets, &l.sizes, &l.leverages,
		&m.confusions.suggested, &m.confusions.weights, &l.means.Data, &l.weights.Data,
	}
}

// MarshalBinary is for passing the model to another process of the same program.
// The format may change in any release.
func (m *Model) MarshalBinary() (data []byte, err error) {
	for _, field := range m.fields(new(int32(m.linear.means.Dims))) {
		switch list := field.(type) {
		case *[]int32:
			data, err = appendList(data, *list)
		case *[]float32:
			data, err = appendList(data, *list)
		case *[]float64:
			data, err = appendList(data, *list)
		default:
			data, err = binary.Append(data, binary.LittleEndian, field)
		}
		if err != nil {
			return nil, err
		}
	}
	return data, nil
}

// UnmarshalBinary reads what MarshalBinary wrote.
func (m *Model) UnmarshalBinary(data []byte) (err error) {
	var dims int32
	from := bytes.NewReader(data)
	for _, field := range m.fields(&dims) {
		switch list := field.(type) {
		case *[]int32:
			*list, err = readList[int32](from)
		case *[]float32:
			*list, err = readList[float32](from)
		case *[]float64:
			*list, err = readList[float64](from)
		default:
			err = binary.Read(from, binary.LittleEndian, field)
		}
		if err != nil {
			return errors.Join(errors.New("doubt: the model is damaged"), err)
		}
	}
	width := int(dims)
	if !m.fits(width) {
		return errors.New("doubt: the model is damaged: its lists do not fit one another")
	}
	m.confusions.tally(m.labels)
	m.linear.means.Dims, m.linear.weights.Dims = width, width
	return nil
}

// fits checks the lists that UnmarshalBinary derives others from.
func (m *Model) fits(dims int) bool {
	c := &m.confusions
	if dims <= 0 || len(m.linear.means.Data) != len(m.logRows)*dims || len(c.suggested) > len(m.labels) {
		return false
	}
	for i, suggested := range c.suggested {
		if written := m.labels[i]; suggested != None && (min(suggested, written) < 0 || int(max(suggested, written)) >= len(c.weights)) {
			return false
		}
	}
	return true
}

func appendList[T any](data []byte, list []T) ([]byte, error) {
	return binary.Append(binary.AppendUvarint(data, uint64(len(list))), binary.LittleEndian, list)
}

func readList[T any](from *bytes.Reader) ([]T, error) {
	n, err := binary.ReadUvarint(from)
	if err != nil || n > uint64(from.Len()) {
		return nil, io.ErrUnexpectedEOF
	}
	list := make([]T, n)
	for some := range slices.Chunk(list, 1<<14) { // Read copies what it is given
		if err := binary.Read(from, binary.LittleEndian, some); err != nil {
			return nil, err
		}
	}
	return list, nil
}
