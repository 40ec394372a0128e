package ldn

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func mac(last int) MAC { return MAC{2, 0, 0, 0, 0, byte(last)} }

func addr(last int) netip.Addr { return netip.AddrFrom4([4]byte{169, 254, 7, byte(last)}) }

func hosted() Network { return NewNetwork(1, nil, Member{MAC: mac(1), Addr: addr(1)}) }

func TestSeat(t *testing.T) {
	n := hosted()
	n.Limit, n.Reserved = 5, []Member{{Slot: 1, Addr: addr(3), MAC: mac(9)}}
	for _, step := range []struct {
		name         string
		joiner, want Member
		err          error
	}{
		{"past a reserved slot and address", Member{MAC: mac(2)}, Member{Slot: 2, Addr: addr(4), MAC: mac(2)}, nil},
		{"dictated", Member{Slot: 7, Addr: addr(50), MAC: mac(3)}, Member{Slot: 7, Addr: addr(50), MAC: mac(3)}, nil},
		{"dictated, but reserved", Member{Slot: 1, Addr: addr(60), MAC: mac(4)}, Member{}, ErrInvalid},
		{"the last open seat", Member{MAC: mac(4)}, Member{Slot: 3, Addr: addr(5), MAC: mac(4)}, nil},
		{"only the reserved one is left", Member{MAC: mac(5)}, Member{}, ErrFull},
		{"its owner", Member{MAC: mac(9)}, Member{Slot: 1, Addr: addr(3), MAC: mac(9)}, nil},
	} {
		if got, err := n.Seat(step.joiner); got != step.want || !errors.Is(err, step.err) {
			t.Errorf("%s: %+v, %v", step.name, got, err)
		}
	}
}

func TestJoinsAndLeavesKeepTheTableValid(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := hosted()
		for _, joiner := range rapid.SliceOf(rapid.IntRange(2, 14)).Draw(t, "joiners") {
			if n.Unseat(mac(joiner)) {
				continue
			}
			before := n.Clone()
			m, err := n.Seat(Member{MAC: mac(joiner)})
			lowest := slices.IndexFunc([]int{0, 1, 2, 3, 4, 5, 6, 7}, func(slot int) bool {
				return !slices.ContainsFunc(before.Members, func(m Member) bool { return m.Slot == slot })
			})
			if before.IsFull() != errors.Is(err, ErrFull) || err == nil && (m.Slot != lowest || m.Addr != addr(lowest+1)) || n.Validate() != nil {
				t.Fatalf("seated %+v in %+v: %v", m, before.Members, err)
			}
		}
	})
}

func TestValidate(t *testing.T) {
	for name, edit := range map[string]func(*Network){
		"protocol 2":            func(n *Network) { n.Protocol = 2 },
		"protocol 3, version 3": func(n *Network) { n.Protocol, n.Version = Protocol3, 3 },
		"no security level":     func(n *Network) { n.Security = 0 },
		"policy 4":              func(n *Network) { n.Policy = 4 },
		"long data":             func(n *Network) { n.AppData = make([]byte, MaxAppData+1) },
		"long passphrase":       func(n *Network) { n.Passphrase = make([]byte, MaxPassphrase+1) },
		"long name":             func(n *Network) { n.Members[0].Name = strings.Repeat("ゲ", 11) },
		"NUL in a name":         func(n *Network) { n.Members[0].Name = "a\x00b" },
		"no host":               func(n *Network) { n.Members[0].Slot = 1 },
		"limit 9":               func(n *Network) { n.Limit = 9 },
		"group MAC":             func(n *Network) { n.Members[0].MAC[0] = 1 },
		"IPv6":                  func(n *Network) { n.Members[0].Addr = netip.IPv6Loopback() },
		"broadcast address":     func(n *Network) { n.Members[0].Addr = addr(255) },
		"slot 8":                func(n *Network) { n.Reserved = []Member{{Slot: 8, Addr: addr(2), MAC: mac(2)}} },
		"an address twice":      func(n *Network) { n.Members = append(n.Members, Member{Slot: 1, Addr: addr(1), MAC: mac(2)}) },
	} {
		n := hosted()
		if edit(&n); !errors.Is(n.Validate(), ErrInvalid) {
			t.Errorf("%s: accepted", name)
		}
	}
}
