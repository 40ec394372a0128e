package lanmode_test

import (
	"bytes"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/ldn"
	"airbridge/pia/message"
)

func (p *pair) members() int {
	synctest.Wait()
	return len(p.link.Network().Members)
}

func TestSilenceOnTheLANBecomesDisassociation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := consoleHosts(t, room())
		time.Sleep(9 * time.Second)
		p.peer.say(message.LAN, &message.LANKeepAlive{})
		time.Sleep(9900 * time.Millisecond)
		before := p.members()
		if time.Sleep(250 * time.Millisecond); before != 2 || p.members() != 1 {
			t.Errorf("%d members, and then %d", before, p.members())
		}
	})
}

func TestAPeerThatSaysGoodbyeLeavesTheNetworkAndCanComeBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := consoleHosts(t, room())
		p.announce(2, false)
		p.peer.say(message.Station, &message.DisconnectRequest{})
		p.console.say(message.Station, &message.DisconnectResponse{})
		answers := only[*message.DisconnectResponse](p.peer.heard())
		if time.Sleep(1250 * time.Millisecond); len(answers) != 1 || p.members() != 1 {
			t.Errorf("%d answers, and %d members", len(answers), p.members())
		}
		p.peer.say(message.LAN, &message.LANHostRequest{NetworkID: p.session.NetworkID})
		if p.announce(4, false); len(only[*message.LANHost](p.peer.heard())) != 1 {
			t.Error("it is not let in again")
		}
	})
}

func TestAConsoleThatStopsHostingIsAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := consoleHosts(t, room(func(n *ldn.Network) { n.ID.Scene = 60006 }))
		p.announce(3, true)
		if acks := only[*message.LocalAck](p.console.heard()); len(acks) != 1 || acks[0].Sequence != 3 || browse(t, p.subnet)[0].Session5.Opened {
			t.Errorf("acknowledged with %+v, or still open", acks)
		}
		if p.console.say(message.Local, &message.LocalEnd{Type: message.LocalMigration}); p.members() != 1 {
			t.Error("the peer stays in the network")
		}
	})
}

func TestDisassociationBecomesSilence(t *testing.T) {
	for _, meet := range []func(*testing.T) *pair{peerHosts, func(t *testing.T) *pair { return consoleHosts(t, room()) }} {
		synctest.Test(t, func(t *testing.T) {
			p := meet(t)
			time.Sleep(3 * time.Second)
			p.link.Close()
			before := only[*message.LANKeepAlive](p.peer.heard())
			if time.Sleep(5 * time.Second); len(before) == 0 || len(p.peer.heard()) > 0 {
				t.Errorf("%d keep-alives, or it goes on", len(before))
			}
		})
	}
}

func TestAConsolesLastWordsCross(t *testing.T) {
	const words = 50
	for _, meet := range []func(*testing.T) *pair{peerHosts, func(t *testing.T) *pair { return consoleHosts(t, room()) }} {
		synctest.Test(t, func(t *testing.T) {
			p := meet(t)
			for range words {
				p.console.post(body(encode(message.Station, 0, &message.DisconnectResponse{})))
			}
			p.link.Close()
			if heard := only[*message.DisconnectResponse](p.peer.heard()); len(heard) != words {
				t.Errorf("%d of %d came", len(heard), words)
			}
		})
	}
}

// endsAsAConsoleDoes checks for the last two steps of a host in local wireless, which go unanswered.
func (p *pair) endsAsAConsoleDoes(t *testing.T, within time.Duration) {
	time.Sleep(within)
	heard := p.console.heard()
	updates, calls := only[*message.LocalUpdate](heard), only[*message.LocalEnd](heard)
	if len(updates) == 0 || !updates[0].Migrating || len(calls) == 0 || calls[0].Type != 0x13 || !errors.Is(p.link.Err(), ldn.ReasonClosed) {
		t.Errorf("%d updates and %d calls; the link ended with %v", len(updates), len(calls), p.link.Err())
	}
}

func TestASilentHostOnTheLANEndsTheNetwork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := peerHosts(t)
		if time.Sleep(time.Minute); p.link.Err() != nil {
			t.Fatal("a seat that was not yet used is lost")
		}
		p.console.say(message.Mesh, &message.MeshJoin{Index: message.NoIndex})
		p.endsAsAConsoleDoes(t, 15*time.Second)
	})
}

func TestAMultiMigrationBecomesAMigration(t *testing.T) {
	multi := []byte{0x49, 1, 2, 3, 4, 5}
	for _, windowed := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			p := peerHosts(t)
			own := message.NewLocation(p.peer.to, p.console.id, 0)
			p.peer.say(message.Mesh, &message.MeshUpdate{MeshTable: message.MeshTable{
				Stations: 2, HostIndex: 2, FragmentCount: 1, Entries: []message.MeshEntry{{Location: p.peer.location(), Index: 2}, {Location: own, Index: 3}},
			}})
			p.console.heard()
			if windowed {
				p.peer.send(encode(message.Mesh, 1, &message.Segment{Flags: 0x0f, Sequence: 1, Pending: 1, Data: multi}))
			} else {
				p.peer.say(message.Mesh, &message.Other{Payload: multi})
			}
			if got := p.console.heard(); len(got) != 1 || got[0].Port != 1 || !bytes.Equal(got[0].Payload, []byte{0x0f, 0, 0, 3, 0, 1, 0, 1, 0, 0x44, 2, 3}) {
				t.Errorf("%+v", got)
			}
			p.endsAsAConsoleDoes(t, 9500*time.Millisecond)
		})
	}
}
