package ldn

import (
	"errors"
	"io"
	"slices"
	"testing"
	"testing/synctest"
)

func TestChangesAreKeptUpToTheBacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const changes = 3 * MaxBacklog
		s := NewLinkState()
		s.Publish(Network{})
		var got []int
		for n := range s.Changes(t.Context()) {
			if got = append(got, n.Limit); len(got) == 1 {
				for i := range changes {
					s.Publish(Network{Limit: i + 1})
				}
				s.End(ReasonClosed)
			}
		}
		if len(got) != 1+MaxBacklog || got[1] != changes-MaxBacklog+1 || got[MaxBacklog] != changes || !slices.IsSorted(got) {
			t.Errorf("got %v", got)
		}
	})
}

func TestQueueIsBoundedAndOutlastsTheLink(t *testing.T) {
	s := NewLinkState()
	s.Deliver(make([]byte, MTU+1))
	for range 2 * MaxQueue {
		s.Deliver([]byte("packet"))
	}
	s.End(ReasonKicked)
	s.End(ReasonLost)
	if _, err := s.ReadPacket(t.Context(), make([]byte, 2)); !errors.Is(err, io.ErrShortBuffer) {
		t.Errorf("into a short buffer: %v", err)
	}
	for read, buffer := 1, make([]byte, MTU); ; read++ {
		n, err := s.ReadPacket(t.Context(), buffer)
		if err == nil && string(buffer[:n]) == "packet" {
			continue
		}
		if read != MaxQueue || !errors.Is(err, ReasonKicked) {
			t.Errorf("after %d packets: %v", read, err)
		}
		return
	}
}
