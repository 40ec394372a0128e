package bap

import "io"

// Magic is the first byte of every frame.
const Magic = 1

// FrameType says whether a frame is encrypted.
type FrameType byte

// The frame types. A response in clear has its request's type.
const (
	Clear     FrameType = 0
	Encrypted FrameType = 1
	AlsoClear FrameType = 2
)

// The longest payloads that are taken: before the hello is answered, and after.
const (
	MaxClearFrame = 256
	MaxFrame      = 256 << 10
)

// Frame carries one message.
type Frame struct {
	Type    FrameType
	Payload []byte
}

// Append adds the frame to b.
func (f Frame) Append(b []byte) []byte {
	return append(be.AppendUint32(append(b, Magic, byte(f.Type)), uint32(len(f.Payload))), f.Payload...)
}

// ReadFrame reads a frame. It refuses one that is too long from its header alone.
func ReadFrame(r io.Reader, limit uint32) (Frame, error) {
	var header [6]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return Frame{}, err
	}
	kind, length := FrameType(header[1]), be.Uint32(header[2:])
	switch {
	case header[0] != Magic:
		return Frame{}, violation("a frame starts with %#02x", header[0])
	case kind > AlsoClear:
		return Frame{}, violation("frame type %d", kind)
	case length > limit:
		return Frame{}, violation("a frame of %d bytes; the most is %d", length, limit)
	}
	payload := make([]byte, length)
	_, err := io.ReadFull(r, payload)
	return Frame{kind, payload}, err
}

// ReadClear reads a message of the handshake, and returns its frame's type.
func ReadClear(r io.Reader, from Side) (Message, FrameType, error) {
	frame, err := ReadFrame(r, MaxClearFrame)
	if err != nil {
		return Message{}, 0, err
	}
	if frame.Type == Encrypted {
		return Message{}, 0, violation("an encrypted frame before the hello")
	}
	m, err := ParseMessage(frame.Payload, from)
	return m, frame.Type, err
}

// WriteClear writes a message of the handshake.
func WriteClear(w io.Writer, m Message, kind FrameType, from Side) error {
	_, err := w.Write(Frame{kind, m.Append(nil, from)}.Append(nil))
	return err
}
