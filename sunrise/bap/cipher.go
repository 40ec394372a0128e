package bap

import (
	"crypto/aes"
	"crypto/cipher"
	"io"
	"slices"
)

// Nonce counts the frames of one direction.
type Nonce [12]byte

// Next returns the nonce plus one, as a little-endian number.
func (n Nonce) Next() Nonce {
	for i := range n {
		if n[i]++; n[i] != 0 {
			break
		}
	}
	return n
}

// Secret is what a server draws for one link.
type Secret struct {
	Nonce Nonce
	Key   [16]byte
}

// Stream seals, or opens, the frames that one side sends, in order.
type Stream struct {
	aead  cipher.AEAD
	nonce Nonce
	from  Side
}

// Stream returns the stream of the frames from a side.
func (s Secret) Stream(from Side) *Stream {
	if from == Client {
		s.Nonce[11] ^= 1
	}
	aead, err := cipher.NewGCM(newAES(s.Key))
	if err != nil {
		panic(err) // AES has the block size that GCM needs.
	}
	return &Stream{aead, s.Nonce, from}
}

func newAES(key [16]byte) cipher.Block {
	block, err := aes.NewCipher(key[:])
	if err != nil {
		panic(err) // The key's size is right.
	}
	return block
}

const tagSize = 16

// Seal adds a message's frame to b. The frame must be sent, since it has used a nonce.
func (s *Stream) Seal(b []byte, m Message) []byte {
	payload := m.Append(make([]byte, tagSize, tagSize+8+len(m.Body)+tagSize), s.from)
	plain := payload[tagSize:]
	sealed := s.aead.Seal(plain[:0], s.nonce[:], plain, nil)
	copy(payload, sealed[len(plain):]) // The tag goes first.
	s.nonce = s.nonce.Next()
	return Frame{Encrypted, payload}.Append(b)
}

// Read reads and opens the next frame.
func (s *Stream) Read(r io.Reader) (Message, error) {
	frame, err := ReadFrame(r, MaxFrame)
	if err != nil {
		return Message{}, err
	}
	if frame.Type != Encrypted {
		return Message{}, violation("a frame after the hello is not encrypted")
	}
	plain, err := s.Open(frame.Payload)
	if err != nil {
		return Message{}, err
	}
	return ParseMessage(plain, s.from)
}

// Open decrypts the payload of the next frame.
func (s *Stream) Open(payload []byte) ([]byte, error) {
	tag := min(tagSize, len(payload))
	sealed := slices.Concat(payload[tag:], payload[:tag])
	plain, err := s.aead.Open(sealed[:0], s.nonce[:], sealed, nil)
	if err != nil {
		return nil, violation("a frame has a wrong tag")
	}
	s.nonce = s.nonce.Next()
	return plain, nil
}
