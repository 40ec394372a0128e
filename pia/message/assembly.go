package message

import "slices"

// Assembly joins the fragments of one message of a host's. The zero value is ready.
type Assembly struct {
	sequence uint16
	pieces   [][]byte
}

// Add returns the whole once every fragment of a sequence number has come.
func (a *Assembly) Add(sequence uint16, index, count uint8, data []byte) (whole []byte) {
	if a.sequence != sequence || len(a.pieces) != int(count) {
		*a = Assembly{sequence, make([][]byte, count)}
	}
	if index >= count {
		return nil
	}
	if a.pieces[index] = append([]byte{}, data...); slices.ContainsFunc(a.pieces, func(piece []byte) bool { return piece == nil }) {
		return nil
	}
	whole, a.pieces = slices.Concat(a.pieces...), nil
	return whole
}
