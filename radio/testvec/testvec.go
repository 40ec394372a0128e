// Package testvec gives tests the outside test data: vectors made by other implementations, and captures.
//
// The vectors are in the folder named by AIRBRIDGE_VECTORS, by default ../shared/vectors from the project's root,
// and the captures beside them. Without them a test skips, or fails if AIRBRIDGE_REQUIRE_VECTORS is set.
package testvec

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"

	"github.com/gopacket/gopacket/pcapgo"
)

// Root returns the project's root folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Glob returns the files that match a pattern relative to the vectors, such as "ldn/session-*.json"
// or "../captures/*.pcap". There is at least one.
func Glob(t testing.TB, pattern string) []string {
	t.Helper()
	dir := os.Getenv("AIRBRIDGE_VECTORS")
	if dir == "" {
		dir = filepath.Join("..", "shared", "vectors")
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(Root(), dir)
	}
	files, err := filepath.Glob(filepath.Join(dir, pattern))
	if err != nil {
		t.Fatal(err)
	}
	if len(files) == 0 {
		stop := t.Skipf
		if os.Getenv("AIRBRIDGE_REQUIRE_VECTORS") != "" {
			stop = t.Fatalf
		}
		stop("no %s in %s: set AIRBRIDGE_VECTORS to the folder of test vectors", pattern, dir)
	}
	return files
}

// Path returns the file with a name relative to the vectors.
func Path(t testing.TB, name string) string {
	t.Helper()
	return Glob(t, name)[0]
}

// Read returns the content of a file.
func Read(t testing.TB, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// Load decodes a JSON file.
func Load[T any](t testing.TB, path string) T {
	t.Helper()
	var value T
	if err := json.Unmarshal(Read(t, path), &value); err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return value
}

// Each runs a subtest for every entry of a list, which must not be empty.
func Each[T any](t *testing.T, entries []T, name func(T) string, test func(*testing.T, T)) {
	t.Helper()
	if len(entries) == 0 {
		t.Fatal("the file has no such entries")
	}
	for _, entry := range entries {
		t.Run(name(entry), func(t *testing.T) { test(t, entry) })
	}
}

// Packets returns the packets of a pcap file.
func Packets(t testing.TB, path string) [][]byte {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	reader, err := pcapgo.NewReader(file)
	var packets [][]byte
	for err == nil {
		var packet []byte
		if packet, _, err = reader.ReadPacketData(); err == nil {
			packets = append(packets, packet)
		}
	}
	if !errors.Is(err, io.EOF) {
		t.Fatalf("%s: %v", path, err)
	}
	return packets
}

// Hex is bytes written in hexadecimal.
type Hex []byte

// UnmarshalText decodes the digits.
func (h *Hex) UnmarshalText(text []byte) (err error) {
	*h, err = hex.AppendDecode(nil, text)
	return err
}

// Bytes decodes hexadecimal digits written in a test.
func Bytes(digits string) []byte {
	b, err := hex.DecodeString(digits)
	if err != nil {
		panic(err)
	}
	return b
}

// Number is an integer written in hexadecimal, most significant digit first.
type Number uint64

// UnmarshalText decodes the digits.
func (n *Number) UnmarshalText(text []byte) error {
	value, err := strconv.ParseUint(string(text), 16, 64)
	*n = Number(value)
	return err
}
