package packet

import "testing"

// benchBody is the encrypted part of a packet of about 1400 bytes.
const benchBody = 1376

func benchPacket(format Format) *Packet {
	return &Packet{Header: Header{Format: format, Encrypted: true}, Messages: []Message{{Protocol: 0x68, Payload: make([]byte, benchBody-map[Format]int{V4: 24, V11: 16, V16: 6}[format])}}}
}

func eachFormat(b *testing.B, work func(c *Codec, p *Packet, sealed []byte) error) {
	for _, format := range []Format{V4, V11, V16} {
		b.Run(format.String(), func(b *testing.B) {
			var c Codec
			p := benchPacket(format)
			sealed, err := c.Seal(make([]byte, 0, 2*MaxSize), p, testSession, testSender)
			for b.ReportAllocs(); err == nil && b.Loop(); {
				err = work(&c, p, sealed)
			}
			check(b, err)
		})
	}
}

func BenchmarkOpen(b *testing.B) {
	eachFormat(b, func(c *Codec, _ *Packet, sealed []byte) error {
		_, err := c.Open(sealed, testSession, testSender)
		return err
	})
}

func BenchmarkSeal(b *testing.B) {
	eachFormat(b, func(c *Codec, p *Packet, sealed []byte) error {
		_, err := c.Seal(sealed[:0], p, testSession, testSender)
		return err
	})
}

// BenchmarkGCM is the limit: the standard library on the same bytes.
func BenchmarkGCM(b *testing.B) {
	gcm, iv, plain, out := Key{}.gcm(ivSize), make([]byte, ivSize), make([]byte, benchBody), make([]byte, 0, MaxSize)
	sealed := gcm.Seal(nil, iv, plain, nil)
	b.Run("seal", func(b *testing.B) {
		for b.Loop() {
			gcm.Seal(out, iv, plain, nil)
		}
	})
	b.Run("open", func(b *testing.B) {
		for b.Loop() {
			if _, err := gcm.Open(out, iv, sealed, nil); err != nil {
				b.Fatal(err)
			}
		}
	})
}
