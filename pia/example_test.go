package pia_test

import (
	"context"
	"fmt"

	"airbridge/ldn"
	"airbridge/ldn/air"
	"airbridge/ldn/keys"
	"airbridge/ldn/titles"
	"airbridge/pia"
	"airbridge/pia/lan"
	"airbridge/pia/lan/lantest"
	"airbridge/pia/message"
	"airbridge/radio/sim"
)

// A host and a guest meet on the simulated air. Any other medium would do.
func Example() {
	ctx := context.Background()
	ether, config := sim.New(sim.Config{}), air.Config{Keys: keys.MadeUp("example")}
	title, _ := titles.Builtin().ByKey("za")

	network := title.NewNetwork(ldn.Member{Name: "Urbain"})
	network.Air.Channel = 1
	if err := pia.Advertise(&network, title, pia.Room{LinkCode: "12345678"}); err != nil {
		panic(err)
	}
	hosted := must(air.New(config, ether.NewCard()).Host(ctx, network, nil))
	defer hosted.Close()
	host := must(pia.Host(must(pia.OverLDN(hosted, title)), pia.Config{Title: title, Name: "Urbain"}))
	defer host.Close()

	medium := air.New(config, ether.NewCard())
	found := must(ldn.Find(ctx, medium, func(ldn.Network) bool { return true }))
	found.Passphrase = title.Passphrase
	link := must(medium.Join(ctx, found, ldn.Member{Name: "Taunie"}))
	defer link.Close()
	guest := must(pia.Join(ctx, must(pia.OverLDN(link, title)), pia.Config{Title: title, Name: "Taunie"}))

	if err := guest.Send(ctx, pia.Message{Station: 0, Protocol: message.Reliable, Payload: []byte("hello")}); err != nil {
		panic(err)
	}
	if err := guest.Leave(ctx); err != nil {
		panic(err)
	}
	for range 3 {
		switch e := must(host.Receive(ctx)); e.Kind {
		case pia.Joined:
			fmt.Println(e.Station.Name, "is station", e.Station.Index)
		case pia.Received:
			fmt.Printf("station %d says %s\n", e.Message.Station, e.Message.Payload)
		case pia.Left:
			fmt.Println(e.Station.Name, "has left")
		}
	}
	// Output:
	// Taunie is station 1
	// station 1 says hello
	// Taunie has left
}

// Sword's LAN mode, on a wire in memory. On a real one, lan.System gives the subnet.
func Example_lanMode() {
	ctx := context.Background()
	wire := new(lantest.Wire)
	title, _ := titles.Builtin().ByKey("swsh")

	host := must(pia.Host(must(lan.Host(wire.Subnet("10.0.0.1/16"), title, lan.Room{})), pia.Config{Title: title, Name: "Hop"}))
	defer host.Close()

	subnet := wire.Subnet("10.0.9.2/16")
	var found lan.Sighting
	for news, err := range lan.Watch(ctx, subnet, title) {
		found = must(news, err)
		break
	}
	guest := must(pia.Join(ctx, must(lan.Join(subnet, found)), pia.Config{Title: title, Name: "Gloria"}))
	defer guest.Close()

	if err := guest.Send(ctx, pia.Message{Station: pia.Everyone, Protocol: message.Bulk, Port: 1, Payload: make([]byte, 3456)}); err != nil {
		panic(err)
	}
	joined, block := must(host.Receive(ctx)), must(host.Receive(ctx))
	fmt.Println(joined.Station.Name, "at", joined.Station.Address, "has sent", len(block.Message.Payload), "bytes")
	// Output: Gloria at 10.0.9.2:49152 has sent 3456 bytes
}
