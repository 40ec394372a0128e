//go:build guest

package scenario

import (
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// slowness is the one factor on the stand-in console's deadlines, since the guest is emulated.
	slowness = 10
	// patience bounds the wait for anything that should happen.
	patience = 60 * time.Second

	keyFile = "/run/made-up.keys"
)

// machine is a network namespace. The first three have one radio each.
type machine string

const (
	first  machine = "first"
	second machine = "second"
	third  machine = "third"
	// twoCards has wlan3 and wlan4. The tests' own namespace keeps wlan5 and wlan6.
	twoCards machine = "two-cards"
)

// realCards are the two interfaces that "hwtest/run cards" names, whose cards become those of first and second.
var realCards = strings.Fields(os.Getenv("AIRBRIDGE_CARDS"))

// phys returns the cards that the machines get, in their order.
func phys() (names []string) {
	for _, card := range realCards {
		name, err := os.ReadFile("/sys/class/net/" + card + "/phy80211/name")
		if err != nil {
			log.Fatalf("%s is no Wi-Fi interface: %v", card, err)
		}
		names = append(names, strings.TrimSpace(string(name)))
	}
	if len(names) == 2 {
		return names
	}
	if exec.Command("ip", "link", "set", "hwsim0", "up").Run() != nil {
		log.Fatal("these tests reconfigure the machine, and run only through hwtest/run")
	}
	return []string{"phy0", "phy1", "phy2", "phy3", "phy4"}
}

func TestMain(m *testing.M) {
	script := "set -e"
	for _, name := range []machine{first, second, third, twoCards} {
		script += fmt.Sprintf("; ip netns add %s; ip -n %[1]s link set lo up", name)
		script += fmt.Sprintf("; ip netns exec %s sh -c 'echo 0 >/proc/sys/net/ipv4/icmp_echo_ignore_broadcasts'", name)
	}
	for i, phy := range phys() {
		script += fmt.Sprintf("; iw phy %s set netns name %s", phy, []machine{first, second, third, twoCards, twoCards}[i])
	}
	if len(realCards) == 0 {
		// The kernel patches its own code when the first such hook comes and the last goes, which QEMU can get wrong.
		script += "; nft 'add table netdev lab; add chain netdev lab idle { type filter hook ingress device lo priority 0; }'"
	}
	if out, err := exec.Command("sh", "-c", script).CombinedOutput(); err != nil {
		log.Fatalf("%v: %s", err, out)
	}
	var keys strings.Builder
	for _, name := range []string{"aes_kek_generation_source", "aes_key_generation_source", "master_key_00", "master_key_12"} {
		fmt.Fprintf(&keys, "%s = %x\n", name, randomBytes(16))
	}
	if err := os.WriteFile(keyFile, []byte(keys.String()), 0o644); err != nil {
		log.Fatal(err)
	}
	os.Exit(m.Run())
}

func randomBytes(size int) []byte {
	b := make([]byte, size)
	rand.Read(b)
	return b
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// inSelection skips a case in the selection that a bare hwtest/run makes, unless it is chosen for it.
func inSelection(t *testing.T, chosen bool) {
	if testing.Short() && !chosen {
		t.Skip("left to hwtest/run all")
	}
}

func (m machine) command(args ...string) *exec.Cmd {
	return exec.Command("ip", append([]string{"netns", "exec", string(m)}, args...)...)
}

// run runs a command that must succeed, and returns its output.
func (m machine) run(t testing.TB, args ...string) string {
	t.Helper()
	out, err := m.command(args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %s: %v\n%s", m, strings.Join(args, " "), err, out)
	}
	return string(out)
}

// enter runs a function on a thread in the namespace. The sockets that it opens stay there.
func (m machine) enter(t testing.TB, work func() error) {
	t.Helper()
	namespace, err := os.Open("/run/netns/" + string(m))
	check(t, err)
	defer namespace.Close()
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // Never unlocked, so the thread ends with the goroutine.
		if err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err != nil {
			done <- err
			return
		}
		done <- work()
	}()
	check(t, <-done)
}

// eventually waits for a condition.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
