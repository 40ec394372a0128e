package dot11

import (
	"crypto/cipher"
	"crypto/subtle"
	"encoding/binary"
	"slices"
)

const (
	blockSize = 16
	micSize   = 8
	nonceSize = 13
)

// ccm is AES-CCM (RFC 3610) with the parameters of CCMP, composed of the standard library's CBC and CTR modes.
// It costs two thirds of what pion's general CCM does, which the tests compare it with.
type ccm struct {
	block   cipher.Block
	cbc     resettableMode
	scratch []byte
}

// resettableMode is how crypto/tls, too, reuses a CBC encrypter.
type resettableMode interface {
	cipher.BlockMode
	SetIV(iv []byte)
}

var zeroBlock [blockSize]byte

func newCCM(block cipher.Block) ccm {
	return ccm{block: block, cbc: cipher.NewCBCEncrypter(block, zeroBlock[:]).(resettableMode)}
}

// crypt encrypts or decrypts text in place, and returns the bytes that mask the MIC.
func (c *ccm) crypt(nonce *[nonceSize]byte, text []byte) (mask [micSize]byte) {
	const flags = 2 - 1 // a length field of two bytes
	counter := append(append(append(c.scratch[:0], flags), nonce[:]...), 0, 1)
	cipher.NewCTR(c.block, counter).XORKeyStream(text, text)
	counter[blockSize-1] = 0
	c.block.Encrypt(counter, counter)
	c.scratch = counter
	return [micSize]byte(counter)
}

// sum returns the CBC-MAC of a message, before it is masked.
func (c *ccm) sum(nonce *[nonceSize]byte, aad, plaintext []byte) [micSize]byte {
	const flags = 1<<6 | (micSize-2)/2<<3 | (2 - 1)
	b := append(append(c.scratch[:0], flags), nonce[:]...)
	b = binary.BigEndian.AppendUint16(b, uint16(len(plaintext)))
	b = binary.BigEndian.AppendUint16(b, uint16(len(aad)))
	b = padBlock(append(padBlock(append(b, aad...)), plaintext...))
	c.cbc.SetIV(zeroBlock[:])
	c.cbc.CryptBlocks(b, b)
	c.scratch = b
	return [micSize]byte(b[len(b)-blockSize:])
}

func padBlock(b []byte) []byte { return append(b, zeroBlock[:-len(b)&(blockSize-1)]...) }

// seal encrypts b[start:] in place and appends its MIC.
func (c *ccm) seal(b []byte, start int, nonce *[nonceSize]byte, aad []byte) []byte {
	mic := c.sum(nonce, aad, b[start:])
	mask := c.crypt(nonce, b[start:])
	subtle.XORBytes(mic[:], mic[:], mask[:])
	return append(b, mic[:]...)
}

// open decrypts sealed, which ends in its MIC, into buffer's storage, and reports whether the MIC is right.
func (c *ccm) open(buffer, sealed []byte, nonce *[nonceSize]byte, aad []byte) ([]byte, bool) {
	size := len(sealed) - micSize
	plaintext := slices.Grow(buffer[:0], size)[:size]
	copy(plaintext, sealed)
	mask := c.crypt(nonce, plaintext)
	mic := c.sum(nonce, aad, plaintext)
	subtle.XORBytes(mic[:], mic[:], mask[:])
	return plaintext, subtle.ConstantTimeCompare(mic[:], sealed[size:]) == 1
}
