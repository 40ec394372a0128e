package bap

import (
	"bytes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"slices"
)

// StartSize is the length of the body of Start, which the server echoes.
const StartSize = 128

// Token names a SignOn in a hello.
type Token [32]byte

// LinkKind is what a client says that a link is for.
type LinkKind byte

// MainLink is the kind that carries the account.
const MainLink LinkKind = 1

const helloPrefix, helloKindTag = "\x0a\x20", 0x10

// EncodeHello returns the body of Hello.
func EncodeHello(token Token, kind LinkKind) []byte {
	return slices.Concat([]byte(helloPrefix), token[:], []byte{helloKindTag, byte(kind)})
}

// ParseHello reads that body.
func ParseHello(b []byte) (Token, LinkKind, error) {
	if len(b) != 36 || string(b[:2]) != helloPrefix || b[34] != helloKindTag {
		return Token{}, 0, violation("a malformed hello")
	}
	return Token(b[2:34]), LinkKind(b[35]), nil
}

// Keys are those of a SignOn. They wrap the Secret of each link made with its token.
type Keys struct{ Encryption, MAC [16]byte }

const envelopeSize, envelopePadding = 84, "\x04\x04\x04\x04"

// Wrap returns the envelope that answers a hello.
func (k Keys) Wrap(s Secret, iv [16]byte) []byte {
	wrapped := slices.Concat(s.Nonce[:], s.Key[:], []byte(envelopePadding))
	cipher.NewCBCEncrypter(newAES(k.Encryption), iv[:]).CryptBlocks(wrapped, wrapped)
	return k.sign(slices.Concat(be.AppendUint32(nil, envelopeSize-4), iv[:], wrapped))
}

// Unwrap opens an envelope.
func (k Keys) Unwrap(envelope []byte) (Secret, error) {
	if len(envelope) != envelopeSize || be.Uint32(envelope) != envelopeSize-4 || !hmac.Equal(envelope, k.sign(envelope[:52:52])) {
		return Secret{}, violation("the hello's answer was not made with the SignOn's keys")
	}
	plain := make([]byte, 32)
	cipher.NewCBCDecrypter(newAES(k.Encryption), envelope[4:20]).CryptBlocks(plain, envelope[20:52])
	if !bytes.HasSuffix(plain, []byte(envelopePadding)) {
		return Secret{}, violation("the hello's answer has wrong padding")
	}
	return Secret{Nonce(plain[:12]), [16]byte(plain[12:28])}, nil
}

func (k Keys) sign(b []byte) []byte {
	mac := hmac.New(sha256.New, k.MAC[:])
	mac.Write(b)
	return mac.Sum(b)
}
