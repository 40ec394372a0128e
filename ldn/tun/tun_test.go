package tun

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"

	"golang.zx2c4.com/wireguard/tun/tuntest"

	"airbridge/ldn"
)

func TestAHostCannotTakeOverOurRoutes(t *testing.T) {
	var others []net.Addr
	for _, text := range []string{"127.0.0.1/8", "192.168.1.20/24", "10.0.0.5/8", "169.254.200.3/16", "fe80::1/64"} {
		ip, network, _ := net.ParseCIDR(text)
		others = append(others, &net.IPNet{IP: ip, Mask: network.Mask})
	}
	for subnet, allowed := range map[string]bool{
		"169.254.7.0/24": true, "192.168.2.0/24": true,
		"169.254.200.0/24": false, "192.168.1.0/24": false, "10.13.7.0/24": false, "203.0.113.0/24": false, "127.0.5.0/24": false,
	} {
		if err := checkSubnet(netip.MustParsePrefix(subnet), others); (err == nil) != allowed {
			t.Errorf("%s: %v", subnet, err)
		}
	}
}

type recordingLink struct {
	*ldn.LinkState
	sent chan []byte
}

func (l recordingLink) WritePacket(packet []byte) error {
	l.sent <- slices.Clone(packet)
	return ldn.ErrUndeliverable // One that the link refuses must not end the session.
}

func TestOnlyTheGamesPacketsCross(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const self, peer = "169.254.7.2", "169.254.7.1"
		device, link := tuntest.NewChannelTUN(), recordingLink{ldn.NewLinkState(), make(chan []byte)}
		i := &Interface{device: device.TUN(), self: ldn.Member{Addr: netip.MustParseAddr(self)}}
		ended := make(chan error)
		go func() { ended <- i.Carry(context.Background(), link) }()
		for _, c := range []struct {
			inward, crosses bool
			from, to        string
		}{
			{true, true, peer, self}, {true, true, peer, "169.254.7.255"},
			{true, false, peer, "192.168.1.20"}, {true, false, "192.168.1.1", self},
			{false, true, self, peer}, {false, true, self, "169.254.7.255"},
			{false, false, self, "224.0.0.251"}, {false, false, "192.168.1.20", peer},
		} {
			packet, out := tuntest.Ping(netip.MustParseAddr(c.to), netip.MustParseAddr(c.from)), link.sent
			if c.inward {
				link.Deliver(packet)
				out = device.Inbound
			} else {
				device.Outbound <- packet
			}
			synctest.Wait()
			var got []byte
			select {
			case got = <-out:
			default:
			}
			if slices.Equal(got, packet) != c.crosses {
				t.Errorf("%+v", c)
			}
		}
		if link.End(ldn.ReasonKicked); !errors.Is(<-ended, ldn.ReasonKicked) {
			t.Error("Carry should return the link's end")
		}
	})
}
