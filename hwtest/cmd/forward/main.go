// Forward is the least that a bridge could do: it sends each UDP datagram on to the address of its argument.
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
	out, err := net.Dial("udp4", os.Args[1])
	fmt.Printf(`{"type":"listening","address":%q}`+"\n", in.LocalAddr())
	for buffer, n := make([]byte, 2048), 0; err == nil; {
		if n, err = in.Read(buffer); err == nil {
			_, err = out.Write(buffer[:n])
		}
	}
	log.Fatal(err)
}
