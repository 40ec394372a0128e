package dot11

// Transmitter numbers and protects the frames of one address. It is not safe for concurrent use.
type Transmitter struct {
	cipher    *Cipher
	pn        uint64
	sequence  uint16
	plaintext []byte
}

// NewTransmitter returns a Transmitter whose packet numbers follow pn. With no key it leaves data unprotected.
func NewTransmitter(key *Key, pn uint64) *Transmitter {
	t := &Transmitter{pn: pn}
	if key != nil {
		t.cipher = NewCipher(*key)
	}
	return t
}

// Append adds a frame to b under the next sequence number, and protects it if it carries data.
// One packet number serves both key ids, as their key bytes are the same.
func (t *Transmitter) Append(b []byte, f Frame) []byte {
	t.sequence += 1 << 4
	f.Sequence = t.sequence
	if t.cipher == nil || !f.Kind.HasPayload() {
		return f.Append(b)
	}
	keyID := uint8(PairwiseKeyID)
	if f.Receiver.IsGroup() {
		keyID = GroupKeyID
	}
	t.pn++
	return t.cipher.Seal(b, f.Header, keyID, t.pn, f.Body)
}

// AppendEthernet adds the data frame that carries e through a network, with the given DS bits, to b.
func (t *Transmitter) AppendEthernet(b []byte, e *Ethernet, bssid MAC, ds Flags) []byte {
	t.plaintext = e.AppendBody(t.plaintext[:0])
	return t.Append(b, Frame{e.Header(bssid, ds), t.plaintext})
}
