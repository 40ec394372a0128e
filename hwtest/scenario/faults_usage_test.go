//go:build guest

package scenario

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"airbridge/hwtest/soak"
	"airbridge/ldn"
)

// memorySlack, in KiB, is for garbage, and for what the runtime has yet to give back.
const memorySlack = 6 << 10

// usage is what a program holds.
type usage struct {
	kibibytes, goroutines, descriptors int
	// dump is a bridge's list of its goroutines.
	dump string
}

func (u usage) String() string {
	return fmt.Sprintf("%d KiB, %d goroutines and %d descriptors", u.kibibytes, u.goroutines, u.descriptors)
}

func (u usage) exceeds(fresh usage) bool {
	passing := 0
	if u.dump != "" { // A bridge probes each player once a second, on a goroutine.
		passing = ldn.MaxMembers
	}
	return u.kibibytes > fresh.kibibytes+memorySlack || u.goroutines > fresh.goroutines+passing || u.descriptors > fresh.descriptors
}

// number returns the one that follows a name at the start of a line.
func (p *process) number(text, name string) int {
	match := regexp.MustCompile(`(?m)^` + name + `\s+(\d+)`).FindStringSubmatch(text)
	if match == nil {
		p.t.Fatalf("no %s in %s", name, text)
	}
	n, err := strconv.Atoi(match[1])
	check(p.t, err)
	return n
}

// held returns the memory and the descriptors of a running program.
func (p *process) held() usage {
	proc := fmt.Sprint("/proc/", p.command.Process.Pid)
	status, err := os.ReadFile(proc + "/status")
	check(p.t, err)
	descriptors, err := os.ReadDir(proc + "/fd")
	check(p.t, err)
	return usage{kibibytes: p.number(string(status), "RssAnon:"), descriptors: len(descriptors)}
}

// dumped counts the goroutines that a program lists when SIGQUIT ends it, apart from the runtime's own.
func (p *process) dumped() (goroutines int, dump string) {
	p.wait()
	dump = p.stderr.String()
	p.stderr.Reset() // It is too long for the log of any other failure.
	for _, creator := range regexp.MustCompile(`(?m)^created by (\S+)`).FindAllStringSubmatch(dump, -1) {
		if !strings.HasPrefix(creator[1], "runtime.") {
			goroutines++
		}
	}
	if goroutines == 0 {
		p.t.Fatalf("the program on %s has dumped no goroutine", p.machine)
	}
	return goroutines, dump
}

// weigh returns what some programs hold with all eight seated. A bridge has no metrics, so it is ended for its dump, and started again.
func weigh(game *soak.Game, victims ...*victim) map[*victim]usage {
	game.Settle()
	held := map[*victim]usage{}
	for _, v := range victims {
		u := v.held()
		if v.metrics != nil {
			u.goroutines = v.number(v.metrics(), "go_goroutines")
		}
		held[v] = u
	}
	// All at once, before one notices that another has gone.
	for _, v := range victims {
		if v.metrics == nil {
			game.Excuse(v.needy...)
			check(v.t, v.command.Process.Signal(syscall.SIGQUIT))
		}
	}
	for _, v := range victims {
		u := held[v]
		if v.metrics == nil {
			u.goroutines, u.dump = v.dumped()
		}
		held[v] = u
		if game.Logf("%s holds %v", v.name, u); v.hasExited() {
			v.revive(game)
		}
	}
	return held
}
