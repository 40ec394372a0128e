package main

import (
	"iter"
	"sync"

	"airbridge/radio/pcap"
)

// packetRun is a capture's packets, and at last the error that ends them.
type packetRun = iter.Seq2[pcap.Packet, error]

func readInTurn(reader *pcap.Reader) packetRun {
	return func(yield func(pcap.Packet, error) bool) {
		for {
			if p, err := reader.Next(); !yield(p, err) || err != nil {
				return
			}
		}
	}
}

// batch is some packets, whose data it holds, and the error that follows them, if any.
type batch struct {
	packets []pcap.Packet
	data    []byte
	err     error
}

func (b *batch) fill(reader *pcap.Reader) {
	const enoughBytes, enoughPackets = 128 << 10, 1024
	b.packets, b.data = b.packets[:0], b.data[:0]
	for len(b.data) < enoughBytes && len(b.packets) < enoughPackets {
		var p pcap.Packet
		if p, b.err = reader.Next(); b.err != nil {
			return
		}
		start := len(b.data)
		b.data = append(b.data, p.Data...)
		p.Data = b.data[start:len(b.data):len(b.data)]
		b.packets = append(b.packets, p)
	}
}

// readAhead reads and unpacks a file on another goroutine. Between batches it calls a function, whose error ends the run.
func readAhead(reader *pcap.Reader, between func() error) packetRun {
	return func(yield func(pcap.Packet, error) bool) {
		const batches = 4
		full, empty := make(chan *batch, batches), make(chan *batch, batches)
		for range batches {
			empty <- new(batch)
		}
		var reading sync.WaitGroup
		defer reading.Wait()
		defer close(empty)
		reading.Go(func() {
			for b := range empty {
				b.fill(reader)
				ends := b.err != nil
				if full <- b; ends {
					return
				}
			}
		})
		for b := range full {
			for _, p := range b.packets {
				if !yield(p, nil) {
					return
				}
			}
			if b.err == nil {
				b.err = between()
			}
			if b.err != nil {
				yield(pcap.Packet{}, b.err)
				return
			}
			empty <- b
		}
	}
}
