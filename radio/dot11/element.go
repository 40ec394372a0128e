package dot11

// ElementID names an information element.
type ElementID uint8

// The elements that are read or written.
const (
	ElementSSID          ElementID = 0
	ElementRates         ElementID = 1
	ElementChannel       ElementID = 3
	ElementTIM           ElementID = 5
	ElementRSN           ElementID = 48
	ElementExtendedRates ElementID = 50
	ElementVendor        ElementID = 221
)

// Element is an information element. Data holds at most 255 bytes.
type Element struct {
	ID   ElementID
	Data []byte
}

// Elements is a list in the order of the frame; an id may repeat.
type Elements []Element

// ParseElements reads elements up to the end of b.
func ParseElements(b []byte) (Elements, error) {
	var list Elements
	for len(b) > 0 {
		if len(b) < 2 || len(b) < 2+int(b[1]) {
			return nil, ErrTruncated
		}
		end := 2 + int(b[1])
		list = append(list, Element{ElementID(b[0]), b[2:end:end]})
		b = b[end:]
	}
	return list, nil
}

// Append adds the elements to b.
func (list Elements) Append(b []byte) []byte {
	for _, e := range list {
		b = append(append(b, byte(e.ID), byte(len(e.Data))), e.Data...)
	}
	return b
}

// Find returns the data of the first element with an id, or nil.
func (list Elements) Find(id ElementID) []byte {
	for _, e := range list {
		if e.ID == id {
			return e.Data
		}
	}
	return nil
}

// Rates returns the supported rates followed by the extended ones. The top bit of each marks a basic rate.
func (list Elements) Rates() []byte {
	return append(append([]byte(nil), list.Find(ElementRates)...), list.Find(ElementExtendedRates)...)
}

// Channel returns the channel that the DS element names, or zero.
func (list Elements) Channel() Channel {
	if ds := list.Find(ElementChannel); len(ds) == 1 {
		return Channel(ds[0])
	}
	return 0
}
