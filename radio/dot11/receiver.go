package dot11

import "errors"

// Errors from Receiver.Receive.
var (
	ErrDuplicate   = errors.New("the frame was heard before")
	ErrUnprotected = errors.New("unprotected frame on an encrypted network")
)

const qosAMSDU = 0x80

// Receiver turns the data frames of one network into Ethernet packets, each once. It is not safe for concurrent use.
type Receiver struct {
	cipher       *Cipher
	cardDecrypts bool
}

// NewReceiver returns a Receiver for a network's key, which is nil if its data is not encrypted.
// With cardDecrypts it takes frames of every Shape.
func NewReceiver(key *Key, cardDecrypts bool) *Receiver {
	r := &Receiver{cardDecrypts: cardDecrypts}
	if key != nil {
		r.cipher = NewCipher(*key)
	}
	return r
}

// Receive opens a data frame, given the history of its transmitter, which moves only if the frame is good.
// The payload is valid until the next call, and no longer than the frame. Fragments and A-MSDUs give ErrUnsupported.
func (r *Receiver) Receive(f *Frame, from *History) (Ethernet, error) {
	if !f.Kind.HasPayload() || f.IsFragment() || f.QoS&qosAMSDU != 0 {
		return Ethernet{}, ErrUnsupported
	}
	if from.IsRetry(&f.Header) {
		return Ethernet{}, ErrDuplicate
	}
	o, err := r.open(f)
	if err != nil {
		return Ethernet{}, err
	}
	if !from.IsFresh(&f.Header, &o) {
		return Ethernet{}, ErrDuplicate
	}
	from.Note(&f.Header)
	return ParseEthernet(&f.Header, o.Plaintext)
}

func (r *Receiver) open(f *Frame) (Opened, error) {
	protected := f.Flags&Protected != 0
	switch {
	case r.cipher == nil && protected:
		return Opened{}, ErrUndecryptable
	case r.cipher == nil:
		return Opened{Shape: Stripped, Plaintext: f.Body}, nil
	case !protected:
		return Opened{}, ErrUnprotected
	case r.cardDecrypts:
		return r.cipher.OpenAnyShape(f)
	}
	return r.cipher.Open(f)
}
