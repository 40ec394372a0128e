package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"airbridge/radio/testvec"
)

// The scenario hwcheck runs every step against the stand-in console. These are the ways in which it ends badly.
func TestHardwareChecksReportFailures(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.system = readyMachine(spareCard(stickName))
		runs := 0
		try := func(typed string, status int, args ...string) string {
			runs++
			path := filepath.Join(m.home, strings.Repeat("r", runs))
			m.stdin = strings.NewReader(typed)
			r := m.start(append([]string{"doctor", "hwcheck", "--report", path, "--timeout", "4s"}, args...)...)
			<-r.done
			r.ends(status, "wrote "+path)
			return string(testvec.Read(t, path))
		}
		expect := func(report string, words ...string) {
			t.Helper()
			for _, word := range words {
				if !strings.Contains(report, word) || strings.Contains(report, "Secret") || strings.Contains(report, stickName) {
					t.Errorf("want %s, and no name, in:\n%s", word, report)
				}
			}
		}
		if report := try("", 0); strings.Count(report, `"skipped"`) != 16 {
			t.Errorf("with no answers, every step should be skipped:\n%s", report)
		}
		expect(try("what?\r\n\r\n", exitFailure), `"failed","detail":"nothing heard`)
		m.start("host", "--title", "mk8d", "--name", "Secret")
		expect(try("\n\ns\ns\ns\ns\n\n", exitFailure, "--passphrase", "wrong"), `"passed"`, `"failed","detail":"no console asked`, "the host gave no answer")
		m.start("host", "--title", "mk8d", "--name", "Secret too")
		expect(try("\n", exitFailure), "more than one network")

		old := m.write("old", "kept")
		m.start("doctor", "hwcheck", "--report", old).ends(exitFailure, "--report")
		if text, _ := os.ReadFile(old); string(text) != "kept" {
			t.Error("a file was overwritten")
		}
	})
}
