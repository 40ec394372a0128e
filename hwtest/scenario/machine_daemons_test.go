//go:build guest

package scenario

import (
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"
	"testing"
)

const (
	router = "192.168.77.1"
	// uplinkKey is made up.
	uplinkKey = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"
	// player is a user in the group netdev, who may use sudo.
	playerID, playerHome = "2000", "/run/player"
)

// installScript lays the daemons' packages over the guest's root, and configures them.
const installScript = `
mkdir -p /run/overlay/etc /run/overlay/work /run/dbus ` + playerHome + `/.switch
mount -t overlay -o lowerdir="$AIRBRIDGE_DAEMONS/usr:/usr" overlay /usr
mount -t overlay -o lowerdir="$AIRBRIDGE_DAEMONS/etc:/etc,upperdir=/run/overlay/etc,workdir=/run/overlay/work" overlay /etc
mount -t tmpfs tmpfs /var/lib
cd /etc
printf '%s\n' root:x:0:0::/root:/bin/sh messagebus:x:100:100::/:/bin/false nobody:x:65534:65534::/:/bin/false \
  player:x:` + playerID + `:` + playerID + `::` + playerHome + `:/bin/sh >new && mv new passwd
printf '%s\n' root:x:0: messagebus:x:100: netdev:x:101:player player:x:` + playerID + `: >new && mv new group
echo 0123456789abcdef0123456789abcdef >new && mv new machine-id
printf '%s\n' 'Defaults !fqdn, !pam_acct_mgmt, !pam_session, !pam_setcred, !use_pty' 'player ALL=NOPASSWD: ALL' >new && chmod 440 new && mv new sudoers
install -o 0 -g 0 -m 4755 /usr/bin/sudo /run/bin/sudo
cp ` + keyFile + ` ` + playerHome + `/.switch/prod.keys
chown -R player ` + playerHome + `
`

// installDaemons lasts until the test ends.
func installDaemons(t *testing.T) {
	t.Cleanup(func() {
		shell(t, "umount -l /var/lib /etc /usr; rm -rf /run/overlay /run/dbus /run/NetworkManager /run/wpa_supplicant /run/bin/sudo "+playerHome)
	})
	shell(t, "%s", installScript)
}

func (m machine) daemon(t *testing.T, script string) *process {
	return m.start(t, "sh", "-ec", "exec >&2; "+script)
}

// stack is a way for a machine to run its Wi-Fi.
type stack struct {
	// start has the first interface connect, and the second stand by.
	start func(t *testing.T, m machine, uplink, spare string) []*process
	// view is the daemons' own account of the interfaces. It has idle in it while they have the spare one, called %s.
	view, idle string
}

func startSupplicant(flags string) func(*testing.T, machine, string, string) []*process {
	return func(t *testing.T, m machine, uplink, spare string) []*process {
		const control = "ctrl_interface=/run/wpa_supplicant\n"
		check(t, os.WriteFile("/run/overlay/spare.conf", []byte(control), 0o600))
		check(t, os.WriteFile("/run/overlay/uplink.conf", []byte(control+"network={\nssid=\"home\"\nscan_freq=2462\npsk="+uplinkKey+"\n}\n"), 0o600))
		return []*process{m.daemon(t, fmt.Sprintf("exec wpa_supplicant %s -i %s -c /run/overlay/uplink.conf -N -i %s -c /run/overlay/spare.conf", flags, uplink, spare))}
	}
}

const supplicantView = `for i in $(ls /run/wpa_supplicant | grep -v p2p); do echo $i $(wpa_cli -s /run -i $i status | grep -o 'DISABLED\|COMPLETED'); done`

var stacks = map[string]stack{
	"NetworkManager": {
		start: func(t *testing.T, m machine, uplink, _ string) []*process {
			check(t, os.WriteFile("/etc/NetworkManager/system-connections/home", []byte("[connection]\nid=home\ntype=wifi\ninterface-name="+uplink+
				"\n[wifi]\nssid=home\npowersave=2\n[wifi-security]\nkey-mgmt=wpa-psk\npsk="+uplinkKey+
				"\n[ipv4]\nmethod=manual\naddress1=192.168.77.2/24,"+router+"\n[ipv6]\nmethod=disabled\n"), 0o600))
			check(t, os.WriteFile("/etc/NetworkManager/conf.d/guest.conf", []byte("[main]\ndns=none\nhostname-mode=none\nauth-polkit=root-only\n"), 0o600))
			// With /sys read-only it does not wait for udev, which the guest lacks.
			return []*process{m.daemon(t, "exec wpa_supplicant -u"), m.daemon(t, "mount -o remount,bind,ro /sys; exec NetworkManager --debug")}
		},
		view: "nmcli -t -f DEVICE,STATE device | grep -v '^p2p\\|^lo' | sort; ls /run/NetworkManager/conf.d /run/systemd/network 2>/dev/null | grep airbridge; true",
		idle: "%s:disconnected",
	},
	"iwd": {
		start: func(t *testing.T, m machine, _, _ string) []*process {
			shell(t, "mkdir -p /var/lib/iwd; printf '[Security]\\nPreSharedKey="+uplinkKey+"\\n[Settings]\\nAutoConnect=false\\n' >/var/lib/iwd/home.psk")
			return []*process{m.daemon(t, "exec /usr/libexec/iwd")}
		},
		view: "iwctl device list | grep -o 'wlan.*' | awk '{print $1, $3}' | sort", idle: "%s on",
	},
	"wpa_supplicant":             {startSupplicant("-u"), supplicantView, "%s\n"},
	"wpa_supplicant-off-the-bus": {startSupplicant(""), supplicantView, "%s\n"},
}

// sharedMachine has two radios. One is its uplink to a router, which the third machine plays.
type sharedMachine struct {
	machine
	t             *testing.T
	stack         stack
	uplink, spare *stick
	daemons       []*process
}

func newSharedMachine(t *testing.T, name string) *sharedMachine {
	installDaemons(t)
	s := &sharedMachine{machine: newMachine(t), t: t, stack: stacks[name]}
	s.uplink, s.spare = s.newStick(t, "uplink"), s.newStick(t, "spare")
	check(t, os.WriteFile("/run/overlay/hostapd.conf", []byte("interface=wlan2\nssid=home\nhw_mode=g\nchannel=11\nwpa=2\nrsn_pairwise=CCMP\nwpa_psk="+uplinkKey+"\n"), 0o600))
	t.Cleanup(func() { third.run(t, "sh", "-ec", "ip address flush dev wlan2; ip link set wlan2 down") })
	third.daemon(t, "ip address add "+router+"/24 dev wlan2; exec hostapd /run/overlay/hostapd.conf")
	bus := s.daemon(t, "exec dbus-daemon --system --nofork --nopidfile")
	eventually(t, "the bus listens", func() bool {
		conn, err := net.Dial("unix", "/run/dbus/system_bus_socket")
		return err == nil && conn.Close() == nil
	})
	s.daemons = append(s.stack.start(t, s.machine, s.uplink.name(), s.spare.name()), bus)
	if name == "iwd" {
		eventually(t, "iwd has both radios", func() bool { return strings.Count(s.view(), " on") == 2 })
		eventually(t, "iwd connects", func() bool {
			return s.command("sh", "-c", `iwctl station "$0" scan; sleep 2; iwctl station "$0" connect home`, s.uplink.name()).Run() == nil
		})
	}
	if name != "NetworkManager" {
		s.run(t, "ip", "address", "add", "192.168.77.2/24", "dev", s.uplink.name())
	}
	eventually(t, "the router answers", func() bool { return s.command("sh", "-c", "sleep 0.5; ping -c 1 -W 1 "+router).Run() == nil })
	eventually(t, "the daemons have settled", func() bool { return s.hasSpare() && !strings.Contains(s.view(), "connecting") })
	return s
}

func (s *sharedMachine) view() string {
	out, _ := s.command("sh", "-c", s.stack.view).Output() // Until the daemon is up it shows nothing.
	return string(out)
}

func (s *sharedMachine) hasSpare() bool {
	return strings.Contains(s.view(), fmt.Sprintf(s.stack.idle, s.spare.name()))
}

// state is each interface's name, whether it is up, and its alias; and the daemons' view. NetworkManager changes an
// idle card's address by itself.
func (s *sharedMachine) state() string {
	return strings.Join(regexp.MustCompile(`(?m)^\d+: [^:]+|[<,]UP\b|alias .*`).FindAllString(s.run(s.t, "ip", "link"), -1), " ") + "\n" + s.view()
}

// awaitState also checks that no daemon has been stopped.
func (s *sharedMachine) awaitState(want string) {
	s.t.Helper()
	var got string
	defer func() {
		if got != want {
			s.t.Logf("got:\n%s\nwant:\n%s", got, want)
		}
	}()
	eventually(s.t, "all is as it was", func() bool {
		got = s.state()
		return got == want
	})
	for _, p := range s.daemons {
		if p.hasExited() {
			s.t.Errorf("%s has ended", p.command)
		}
	}
}

// keepPinging pings the router until the result is called, which checks that no ping was lost.
func (s *sharedMachine) keepPinging() (stop func()) {
	ping := s.daemon(s.t, "exec ping -n -i 0.2 -w 600 "+router)
	return func() {
		ping.signal(os.Interrupt)
		var sent, answered int
		_, summary, _ := strings.Cut(ping.stderr.String(), "statistics ---\n")
		_, err := fmt.Sscanf(summary, "%d packets transmitted, %d received", &sent, &answered)
		// The last may have been on its way.
		if err != nil || sent < 10 || answered < sent && (answered < sent-1 || ping.said(fmt.Sprintf("icmp_seq=%d ", sent))) {
			s.t.Errorf("the uplink answered %d pings of %d: %v", answered, sent, err)
		}
		s.t.Logf("the uplink answered %d pings of %d", answered, sent)
	}
}
