//go:build unix

package main

import (
	"encoding/json"
	"errors"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

const asProgramVariable = "AIRBRIDGE_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgramVariable) != "" {
		main()
	}
	m.Run()
}

func TestAServerOutlivesBrokenSocketsAndUnderNohupItsTerminal(t *testing.T) {
	o := newOperator(t)
	server := exec.CommandContext(t.Context(), "sh", "-c", `trap "" HUP; exec "$0" sunrise serve --json --listen 127.0.0.1:0 --metrics off`, os.Args[0])
	server.Env = append(os.Environ(), asProgramVariable+"=1")
	live, err := server.StdoutPipe()
	if err = errors.Join(err, server.Start()); err != nil {
		t.Fatal(err)
	}
	var serving struct{ Address string }
	if err := errors.Join(json.NewDecoder(live).Decode(&serving), server.Process.Signal(syscall.SIGPIPE), server.Process.Signal(syscall.SIGHUP)); err != nil {
		t.Fatal(err)
	}
	o.run(pickHunter, "--server", serving.Address).ends(0)
	if err := errors.Join(server.Process.Signal(syscall.SIGTERM), server.Wait()); err != nil {
		t.Error(err)
	}
}

func TestACommandEndsInOrderWhenItsReaderGoes(t *testing.T) {
	newOperator(t)
	reader, stdout, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer stdout.Close()
	reader.Close()
	var stderr strings.Builder
	args := strings.Fields("host --via ryuldn:0 --title mk8d")
	if status := run(t.Context(), args, &app{display: &display{stdout: stdout, stderr: &stderr}}); status != 0 {
		t.Errorf("status %d: %s", status, &stderr)
	}
	if isReaderGone(&net.OpError{Op: "write", Err: os.NewSyscallError("write", syscall.EPIPE)}) {
		t.Error("a lost link would count as success")
	}
}
