// Forward is the least that a bridge could do: it sends each UDP datagram on to the address of its argument.
// With none it is the least that a relay could do, and sends them back in batches.
package main

import (
	"fmt"
	"log"
	"net"
	"os"
)

func main() {
	in, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf(`{"type":"listening","address":%q}`+"\n", in.LocalAddr())
	if len(os.Args) == 1 {
		log.Fatal(echoBatches(in))
	}
	out, err := net.Dial("udp4", os.Args[1])
	for buffer := make([]byte, 2048); err == nil; {
		var n int
		if n, err = in.Read(buffer); err == nil {
			_, err = out.Write(buffer[:n])
		}
	}
	log.Fatal(err)
}
