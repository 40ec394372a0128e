package console

import (
	"testing"
	"testing/synctest"

	"airbridge/ldn"
	"airbridge/ldn/air"
	"airbridge/ldn/mediumtest"
	"airbridge/radio/sim"
)

func TestAHostSendsWhatItWasGivenBeforeItCloses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ether, n := sim.New(sim.Config{}), testNetwork(ldn.Protocol1)
		host, err := Host(new(verdicts).config(ether), n)
		mediumtest.Check(t, err)
		guest := mediumtest.Join(t, air.New(air.Config{Keys: testKeys}, ether.NewCard()), n.ID.Session, ldn.Member{})
		mediumtest.Agree(t, 0, host, guest)
		var last [][]byte
		for tag := range byte(20) {
			last = append(last, mediumtest.Packet(host.Self().Addr, guest.Self().Addr, tag))
		}
		for _, packet := range last {
			mediumtest.Check(t, host.WritePacket(packet))
		}
		mediumtest.Check(t, host.Close())
		mediumtest.Expect(t, guest, last...)
	})
}
