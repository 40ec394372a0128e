package main

import (
	"bufio"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"airbridge/bridge/room"
	"airbridge/bridge/room/tunnel"
	"airbridge/sunrise/relay"
)

// awaitLine reads a command's output up to a line with some words, and returns that.
func awaitLine(r *result, live *bufio.Reader, words string) string {
	r.Helper()
	for {
		line, err := live.ReadString('\n')
		if strings.Contains(line, words) {
			return line
		} else if err != nil {
			r.Fatalf("%q never says %q: %s", r.args, words, &r.stop().stderr)
		}
	}
}

func TestARoomFromCreationToItsClose(t *testing.T) {
	o := newOperator(t)
	server := o.serve("--tls", "--metrics", "0")
	t.Setenv(credentialVariable, strings.TrimSpace(o.run("user add ann").ends(0).stdout.String()))
	manage := func(line string) *result { return o.run("room "+line, o.server...) }
	invite := manage("create Friends").ends(0, "not reached from the internet").stdout.String()
	manage("create friends").ends(exitFailure, "room: ", "already")
	manage("close other").ends(exitFailure, "no room of that name")

	host, hostOutput := o.command("host", "--pia", "--json", "--title", "swsh", "--via", "sunrise:"+o.write("invite.txt", "\ufeff"+invite+"\r\n"))
	awaitLine(host, hostOutput, "pia_seated")
	o.stdin = strings.NewReader(invite + `{"type":"send","protocol":"reliable","payload":"c0ffee"}` + "\n")
	guest, guestOutput := o.command("join", "--pia", "--json", "--timeout", "5m", "--via", "sunrise:-")
	awaitLine(guest, guestOutput, "pia_seated")
	awaitLine(host, hostOutput, "c0ffee")
	if listed := manage("list --json").ends(0).objects("room"); len(listed) != 1 || string(listed[0]["sites"]) != "2" {
		t.Errorf("%s", listed)
	}

	renewed := manage("reinvite friends --public-address games.example.org").ends(0, "sunrise://games.example.org:")
	for _, r := range []*result{host, guest} {
		<-r.done
		r.ends(exitFailure, "invite: ", "withdrawn")
	}
	late, _ := o.command("scan", "--via", invite)
	<-late.done
	late.ends(exitFailure, "invite: ", "withdrawn")
	manage("close friends").ends(0)
	manage("list").ends(0, "no rooms")
	secret := strings.TrimSpace(invite[strings.LastIndex(invite, "/"):])
	mistaken, _ := o.command("scan", invite)
	<-mistaken.done
	for _, r := range []*result{server.stop(), host, guest, late, renewed, mistaken} {
		if strings.Contains(r.stderr.String(), secret) || r == renewed && r.said("warning") {
			t.Errorf("%q: %s", r.args, &r.stderr)
		}
	}
}

func (r *result) said(words string) bool { return strings.Contains(r.stderr.String(), words) }

func TestTheServerIsMonitoredOnLoopbackOnly(t *testing.T) {
	o := newOperator(t)
	o.run("serve --listen 127.0.0.1:0 --metrics 0.0.0.0:0").ends(exitUsage, "loopback")
	server, live := o.launch("serve", "--listen", "127.0.0.1:0", "--metrics", "0")
	response, err := http.Get(regexp.MustCompile(`http://\S+`).FindString(awaitLine(server, live, "/healthz")) + "/healthz")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); string(body) != "ok\n" {
		t.Errorf("%q", body)
	}
}

func TestABridgesOwnRoomKeepsItsInvite(t *testing.T) {
	o := newOperator(t)
	secret := func(flags ...string) string {
		r, live := o.command(append([]string{"bridge", "ryuldn:0", "--serve", "--listen", "127.0.0.1:0", "--title", "mk8d"}, flags...)...)
		invite := strings.TrimSpace(awaitLine(r, live, "sunrise://"))
		friend, friendOutput := o.command("bridge", invite, "ryuldn:0", "--title", "mk8d")
		awaitLine(r, live, "any site can host: it seats 7")
		awaitLine(friend, friendOutput, "any site can host")
		friend.ends(0)
		r.ends(0, "not reached from the internet")
		return invite[strings.LastIndex(invite, "/"):]
	}
	if first := secret(); secret() != first || secret("--new-invite") == first {
		t.Error("the invite changes when it should not, or the reverse")
	}
}

func TestSitesAreToldWhoHadBestHost(t *testing.T) {
	text := strings.Join(siteLines(describeSites([]room.Site{
		{ID: relay.ID{0xaa}, Seats: 1}, {ID: relay.ID{0xbb}, Seats: 3, Path: tunnel.Relayed, RoundTrip: 41_500_000, Jitter: 2_000_000, Loss: 0.05},
		{ID: relay.ID{0xcc}, Seats: 1, Path: tunnel.Relayed},
	})), "\n")
	for _, want := range []string{"aa00  1      (here)", "bb00  3      relayed  41.5 ms     2.0 ms  5%", "cc00  1      relayed  ?", "site bb00 had best host: it seats 3"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}
