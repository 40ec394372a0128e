package sunrisetest

import (
	"os/exec"
	"strings"
	"testing"
)

// SQLite runs a script on a file with the sqlite3 program, and returns what it prints.
func SQLite(t testing.TB, path, script string) string {
	t.Helper()
	if _, err := exec.LookPath("sqlite3"); err != nil {
		Lacks(t, "sqlite3")
	}
	command := exec.Command("sqlite3", "-bail", path)
	command.Stdin = strings.NewReader(script)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("sqlite3: %v: %s", err, output)
	}
	return strings.TrimSpace(string(output))
}
