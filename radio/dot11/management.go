package dot11

// Status codes of authentication and association responses.
const (
	StatusSuccess      = 0
	StatusUnspecified  = 1
	StatusBadAlgorithm = 13
	StatusFull         = 17
	StatusDeclined     = 37
)

// Reason codes of deauthentication and disassociation.
const (
	ReasonUnspecified = 1
	ReasonLeaving     = 3
)

// CapabilityPrivacy is the capability bit of a network that encrypts its data.
const CapabilityPrivacy = 0x0010

// Management is a management frame other than an action. Its kind decides which fixed fields are on the air.
type Management struct {
	Header
	Timestamp      uint64
	Interval       uint16
	Capability     uint16
	ListenInterval uint16
	CurrentAP      MAC
	Algorithm      uint16
	Transaction    uint16
	Status         uint16
	AID            uint16
	Reason         uint16
	Elements       Elements
}

// words returns the 16-bit fixed fields of the frame's kind in their order, and whether the kind is known.
func (m *Management) words() ([]*uint16, bool) {
	switch m.Kind {
	case Beacon, ProbeResponse:
		return []*uint16{&m.Interval, &m.Capability}, true
	case AssociationRequest, ReassociationRequest:
		return []*uint16{&m.Capability, &m.ListenInterval}, true
	case AssociationResponse, ReassociationResponse:
		return []*uint16{&m.Capability, &m.Status, &m.AID}, true
	case Authentication:
		return []*uint16{&m.Algorithm, &m.Transaction, &m.Status}, true
	case Deauthentication, Disassociation:
		return []*uint16{&m.Reason}, true
	}
	return nil, m.Kind == ProbeRequest
}

func (m *Management) hasTimestamp() bool { return m.Kind == Beacon || m.Kind == ProbeResponse }

// ParseManagement reads the body of a management frame.
func ParseManagement(f Frame) (Management, error) {
	m, b := Management{Header: f.Header}, f.Body
	words, known := m.words()
	if !known || f.Flags&Protected != 0 {
		return Management{}, ErrUnsupported
	}
	if m.hasTimestamp() {
		if len(b) < 8 {
			return Management{}, ErrTruncated
		}
		m.Timestamp, b = le.Uint64(b), b[8:]
	}
	if len(b) < 2*len(words) {
		return Management{}, ErrTruncated
	}
	for _, word := range words {
		*word, b = le.Uint16(b), b[2:]
	}
	if m.Kind == ReassociationRequest {
		if len(b) < len(m.CurrentAP) {
			return Management{}, ErrTruncated
		}
		b = b[copy(m.CurrentAP[:], b):]
	}
	var err error
	m.Elements, err = ParseElements(b)
	return m, err
}

// Frame encodes the body and returns it with the header.
func (m *Management) Frame() Frame {
	var b []byte
	if m.hasTimestamp() {
		b = le.AppendUint64(b, m.Timestamp)
	}
	words, _ := m.words()
	for _, word := range words {
		b = le.AppendUint16(b, *word)
	}
	if m.Kind == ReassociationRequest {
		b = append(b, m.CurrentAP[:]...)
	}
	return Frame{m.Header, m.Elements.Append(b)}
}

// DeclineBlockAck returns the body of the action frame that refuses an ADDBA request, or nil if request is not one.
func DeclineBlockAck(request []byte) []byte {
	const category, add, response = 3, 0, 1
	if len(request) < 9 || request[0] != category || request[1] != add {
		return nil
	}
	token, parametersAndTimeout := request[2], request[3:7]
	return append(le.AppendUint16([]byte{category, response, token}, StatusDeclined), parametersAndTimeout...)
}
