package reliable

import (
	"bytes"
	"errors"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"airbridge/pia/message"
	"airbridge/pia/packet"
)

// TestAStreamIsCutAsScarletCutsIt takes its figures from a console's block: its 33rd segment is 73%, and its 46th has 64 bytes.
func TestAStreamIsCutAsScarletCutsIt(t *testing.T) {
	var sender, receiver Stream
	block := bytes.Repeat([]byte{1, 2}, 0xf388/2)
	if err := sender.Accepts(0, 1); !errors.Is(err, ErrNotPosted) {
		t.Error(err)
	}
	sender.Receive(receiver.Post(Post{0, len(block)}))
	if sender.Accepts(0, len(block)) != nil || sender.Accepts(1, 1) == nil || sender.Accepts(0, len(block)+1) == nil {
		t.Error("the post is not kept to")
	}
	chunks := sender.Split(block, SegmentSize(packet.V11))
	if len(chunks) != 46 || chunks[32].Percent != 73 || len(chunks[45].Data) != 64 || sender.Accepts(0, 1) == nil {
		t.Fatalf("%d chunks", len(chunks))
	}
	for i, chunk := range chunks {
		if o := receiver.Receive(chunk); o.Drop != "" || (i == 45) != bytes.Equal(o.Block, block) {
			t.Errorf("%d: %+v", i, o)
		}
	}
	if o := receiver.Receive(chunks[0]); o.Drop != DropUnasked {
		t.Errorf("%+v", o)
	}
}

func TestStreamControl(t *testing.T) {
	post := Post{3, 10}
	for _, chunk := range []*message.Chunk{
		{Kind: message.ChunkBusy}, {Kind: message.ChunkSenderCancels}, {Kind: message.ChunkCancelAck}, {Kind: message.ChunkFirst, Transfer: 3, Data: make([]byte, 11)},
	} {
		var s Stream
		if s.Post(post); *s.Receive(chunk).Cancelled != post || s.Receive(&message.Chunk{Kind: message.ChunkFirst, Transfer: 3, Percent: 100}).Drop != DropUnasked {
			t.Errorf("%+v", chunk)
		}
	}
	var s Stream
	s.Receive(new(Stream).Post(post))
	if o := s.Receive(&message.Chunk{Kind: message.ChunkReceiverCancels}); o.Answer.Kind != 6 || o.Answer.Transfer != 0xff || s.Accepts(3, 1) == nil {
		t.Errorf("%+v", o)
	}
}

func flushBulk(b *Bulk, now time.Duration) (sent []*message.BulkPiece) {
	b.Flush(now, 50*time.Millisecond, func(p *message.BulkPiece) { sent = append(sent, p) })
	return sent
}

func TestBulkOpensAsSwordDoes(t *testing.T) {
	var b Bulk
	b.Send(make([]byte, 3456))
	sent, d := flushBulk(&b, 0), message.Dialect{Family: packet.V4}
	if len(sent) != 4 || string(d.Append(nil, sent[0])) != "\x11\x00\x00\x00\x00\x00\xff\xff\x00\x00\x0d\x80\x05\x7c\x00\x05\x00\x00\x00\x00" || sent[1].Sequence != 1 {
		t.Errorf("%+v", sent[0])
	}
	if drop := b.Receive(&message.BulkPiece{Kind: message.BulkAnnounce, Total: MaxBlock + 1, ChunkSize: 1}, nil); drop != DropTooLong {
		t.Error(drop)
	}
}

func TestAnyMishapsDeliverEachBlockOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var (
			sides     [2]Bulk
			flying    [2][]*message.BulkPiece
			sent, got [][]byte
		)
		// Blocks of one size are the hardest to tell apart.
		for i, size := range rapid.SliceOfN(rapid.SampledFrom([]int{1, 1404, 3000, 3000, 100_000}), 1, 4).Draw(t, "sizes") {
			sent = append(sent, bytes.Repeat([]byte{byte(i)}, size))
			sides[0].Send(sent[i])
		}
		deliver := func(block []byte) { got = append(got, block) }
		now := time.Duration(0)
		for range 200 {
			side := rapid.IntRange(0, 1).Draw(t, "side")
			now += 10 * time.Millisecond
			if flying[side] = append(flying[side], flushBulk(&sides[side], now)...); len(flying[side]) > 0 {
				sides[1-side].Receive(flying[side][max(len(flying[side])-1-rapid.IntRange(0, 40).Draw(t, "age"), 0)], deliver)
			}
		}
		for ; now < time.Minute && !sides[0].Idle(); now += 10 * time.Millisecond {
			for side := range sides {
				for _, p := range flushBulk(&sides[side], now) {
					sides[1-side].Receive(p, deliver)
				}
			}
		}
		if !slices.EqualFunc(sent, got, bytes.Equal) || !sides[0].Idle() {
			t.Fatalf("%d of %d blocks", len(got), len(sent))
		}
	})
}

func FuzzTransfers(f *testing.F) {
	d := message.Dialect{Family: packet.V4}
	f.Add(d.Append(nil, &message.BulkPiece{Kind: message.BulkAnnounce, Total: 2, ChunkSize: 1}), d.Append(nil, &message.BulkPiece{Kind: message.BulkFragment, Sequence: 1, Data: []byte{1}}))
	f.Fuzz(func(_ *testing.T, first, second []byte) {
		var (
			b Bulk
			s Stream
		)
		b.Send(make([]byte, 3000))
		s.Post(Post{0, 100})
		for _, payload := range [][]byte{first, second} {
			if piece := new(message.BulkPiece); d.Read(piece, payload) == nil {
				b.Receive(piece, func([]byte) {})
			}
			if chunk := new(message.Chunk); d.Read(chunk, payload) == nil {
				s.Receive(chunk)
			}
			flushBulk(&b, time.Second)
		}
	})
}
