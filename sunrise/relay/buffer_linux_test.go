package relay

import (
	"net"
	"os"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"airbridge/sunrise/internal/fixture"
)

func TestPrivilegePassesTheSystemsLimitOnBuffers(t *testing.T) {
	text, _ := os.ReadFile("/proc/sys/net/core/rmem_max")
	limit, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		t.Skip("the limit is hidden in this network namespace")
	}
	socket, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	fixture.Check(t, err)
	defer socket.Close()
	file, err := socket.File()
	fixture.Check(t, err)
	defer file.Close()
	if unix.SetsockoptInt(int(file.Fd()), unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, 4096) != nil {
		t.Skip("this test needs CAP_NET_ADMIN")
	}
	enlarge(socket, limit+4096)
	if size, err := unix.GetsockoptInt(int(file.Fd()), unix.SOL_SOCKET, unix.SO_RCVBUF); size <= 2*limit { // Linux doubles it.
		t.Error(size, err)
	}
}
