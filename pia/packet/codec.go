package packet

import (
	"fmt"
	"math"
)

// MaxSize is the longest packet that a console takes, and from Pia 6.34 twenty bytes less.
const MaxSize = 1472

// Packet is an opened packet.
type Packet struct {
	Header
	Messages []Message
	// Footer lists the recipients of a packet to several, by the low half of their variable ids. It begins with version 9.
	Footer []uint16
}

// Codec opens and seals packets. What a method returns is valid until the next call of Open or Decrypt.
// The zero value is ready; it is not safe for concurrent use.
type Codec struct {
	packet                  Packet
	iv                      [2 * ivSize]byte
	plaintext, body, sealed []byte
	zlib                    inflater
	zstd                    zstandard
}

// Open decrypts a UDP payload and reads its messages. The session may be nil for a clear packet.
// If a message is malformed, it returns the packet with the messages before it, and the error.
func (c *Codec) Open(b []byte, s *Session, from Sender) (*Packet, error) {
	h, plaintext, footer, err := c.Decrypt(b, s, from)
	if err != nil {
		return nil, err
	}
	p := &c.packet
	*p = Packet{h, p.Messages[:0], p.Footer[:0]}
	c.zlib.reset()
	if h.Format.traits().sealedTail {
		end := len(plaintext) - int(h.PaddingSize) - int(h.FooterSize)
		if end < 0 {
			return p, fmt.Errorf("%w: the padding and footer are longer than the body", ErrMalformed)
		}
		plaintext, footer = plaintext[:end], plaintext[end:][:h.FooterSize]
	}
	for ; len(footer) >= 2; footer = footer[2:] {
		p.Footer = append(p.Footer, be.Uint16(footer))
	}
	if h.Flags&FlagCompressed != 0 {
		if c.body, err = c.zstd.decompress(c.body, plaintext); err != nil {
			return p, err
		}
		plaintext = c.body
	}
	p.Messages, err = AppendMessages(p.Messages, h.Format, plaintext)
	return p, err
}

// Decrypt returns a packet's header, its body with the padding, and the footer if the format leaves that in the clear.
func (c *Codec) Decrypt(b []byte, s *Session, from Sender) (h Header, plaintext, footer []byte, err error) {
	if h, err = ParseHeader(b); err != nil {
		return h, nil, nil, err
	}
	t, body := h.Format.traits(), b[h.Size():]
	if !t.sealedTail {
		end := len(body) - int(h.FooterSize)
		if end < 0 {
			return h, nil, nil, fmt.Errorf("%w: the footer is longer than the body", ErrMalformed)
		}
		body, footer = body[:end], body[end:]
	}
	if !h.Encrypted {
		return h, body, footer, nil
	}
	verified := false
	if s != nil {
		c.plaintext, verified = s.open(c.plaintext, s.AppendIV(c.iv[:0], &h, from), body, b[t.tag.at:][:t.tag.size])
	}
	if !verified {
		return h, nil, nil, ErrUnverified
	}
	return h, c.plaintext, footer, nil
}

// Seal adds a packet to b. The session may be nil unless the header says Encrypted.
func (c *Codec) Seal(b []byte, p *Packet, s *Session, from Sender) ([]byte, error) {
	h, t := p.Header, p.Format.traits()
	if err := h.check(s); err != nil {
		return nil, err
	}
	if 2*len(p.Footer) > math.MaxUint8*t.footerSize.size {
		return nil, fmt.Errorf("%w: %v has no room for this footer", ErrMalformed, h.Format)
	}
	body, err := appendBody(c.sealed[:0], h.Format, p.Messages)
	if err != nil {
		return nil, err
	}
	if t.sealedTail && h.Flags&FlagCompressed != 0 {
		body = append(body[:0], c.zstd.compress(body)...)
	}
	footer := make([]byte, 0, 16)
	for _, recipient := range p.Footer {
		footer = be.AppendUint16(footer, recipient)
	}
	if h.FooterSize, h.PaddingSize = uint8(len(footer)), 0; t.sealedTail {
		body, footer = append(body, footer...), nil
	}
	if h.Encrypted {
		h.PaddingSize = uint8(-len(body) & 15)
	}
	body = append(body, fullPadding[:h.PaddingSize]...)
	c.sealed = body
	return c.Encrypt(b, h, body, footer, s, from)
}

// Encrypt is the reverse of Decrypt: it adds a packet to b, given its header, its whole body and any clear footer.
func (c *Codec) Encrypt(b []byte, h Header, plaintext, footer []byte, s *Session, from Sender) ([]byte, error) {
	if err := h.check(s); err != nil {
		return nil, err
	}
	start, tag := len(b), h.Format.traits().tag
	b = h.append(b)
	if !h.Encrypted {
		return append(append(b, plaintext...), footer...), nil
	}
	b = s.gcm.Seal(b, s.AppendIV(c.iv[:0], &h, from), plaintext, nil)
	end := len(b) - fullTagSize
	copy(b[start+tag.at:][:tag.size], b[end:])
	return append(b[:end], footer...), nil
}

func (h *Header) check(s *Session) error {
	switch {
	case h.Size() == 0:
		return fmt.Errorf("%w %d", ErrUnknownFormat, h.Format)
	case h.Encrypted && (s == nil || h.Format == LegacyPlain):
		return fmt.Errorf("%w: there is no key to encrypt %v with", ErrMalformed, h.Format)
	}
	return nil
}
