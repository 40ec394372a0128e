package pcap

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/gopacket/gopacket/layers"

	"airbridge/radio/dot11"
	"airbridge/radio/testvec"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var payloads = []string{"one", "second", "the third"}

func classic(order binary.AppendByteOrder, magic uint32, extra int) []byte {
	// The top of the link type's word says how long the FCS is.
	b := order.AppendUint32(order.AppendUint16(order.AppendUint16(order.AppendUint32(nil, magic), 2), 4), 0)
	b = order.AppendUint32(order.AppendUint32(order.AppendUint32(b, 0), 0xffffffff), 0x24000000|105)
	for _, p := range payloads {
		for _, word := range []int{7, 0, len(p), len(p)} {
			b = order.AppendUint32(b, uint32(word))
		}
		b = slices.Concat(b, make([]byte, extra), []byte(p))
	}
	return b
}

func pcapng(t testing.TB, payloads ...string) []byte {
	var b bytes.Buffer
	w, err := NewWriter(&b, layers.LinkTypeEthernet)
	check(t, err)
	for _, p := range payloads {
		check(t, w.Write(Packet{Time: time.Unix(7, 0), Link: 105, Data: []byte(p)}, "a comment"))
	}
	check(t, w.Flush())
	return b.Bytes()
}

func gzipped(members ...[]byte) []byte {
	var b bytes.Buffer
	for _, member := range members {
		w := gzip.NewWriter(&b)
		_, _ = w.Write(member)
		_ = w.Close()
	}
	return b.Bytes()
}

func files(t testing.TB) map[string][]byte {
	plain, custom := classic(le, 0xa1b2c3d4, 0), testvec.Bytes("ad0b0000100000000000000010000000")
	return map[string][]byte{
		"pcap": plain, "big-endian": classic(be, 0xa1b2c3d4, 0), "nanoseconds": classic(le, 0xa1b23c4d, 0),
		"modified": classic(le, 0xa1b2cd34, 8), "modified, big-endian": classic(be, 0xa1b2cd34, 8),
		"two sections": slices.Concat(pcapng(t, payloads[0]), custom, pcapng(t, payloads[1:]...)),
		"two members":  gzipped(plain[:30], plain[30:]), "gzip": gzipped(pcapng(t, payloads...)),
	}
}

func readAll(r io.Reader) (got []string, err error) {
	reader, err := NewReader(r)
	for err == nil {
		var p Packet
		if p, err = reader.Next(); err == nil && p.Number == len(got)+1 && p.Link == 105 && p.Time.Unix() == 7 {
			got = append(got, string(p.Data))
		}
	}
	return got, err
}

func TestEveryFormatWholeAndCutAnywhere(t *testing.T) {
	for name, file := range files(t) {
		if got, err := readAll(iotest.OneByteReader(bytes.NewReader(file))); !slices.Equal(got, payloads) || !errors.Is(err, io.EOF) {
			t.Errorf("%s: %q, %v", name, got, err)
		}
		quiet := 0
		for size := range file {
			got, err := readAll(bytes.NewReader(file[:size]))
			if !slices.Equal(got, payloads[:len(got)]) || len(got) > 0 && !errors.Is(err, io.EOF) && !errors.Is(err, ErrCutOff) {
				t.Fatalf("%s, %d bytes: %q, %v", name, size, got, err)
			}
			if errors.Is(err, io.EOF) && !errors.Is(err, ErrDamaged) {
				quiet++
			}
		}
		if boundaries := map[bool]int{false: 3, true: 9}[name == "two sections"]; quiet > boundaries {
			t.Errorf("%s: %d cuts went unnoticed", name, quiet)
		}
	}
}

// block returns a big-endian pcapng block.
func block(kind uint32, digits string, data ...byte) []byte {
	body := append(testvec.Bytes(digits), data...)
	body = append(body, make([]byte, -len(body)&3)...)
	size := be.AppendUint32(nil, uint32(len(body)+12))
	return slices.Concat(be.AppendUint32(nil, kind), size, body, size)
}

func TestEveryKindOfBlock(t *testing.T) {
	file := slices.Concat(
		block(0x0a0d0d0a, "1a2b3c4d"+"00010002"+"ffffffffffffffff"),
		block(1, "00690000"+"00000000"+"0009000183000000"+"000e0008"+"0000000000000005"), // Eighths of a second, from 5 s.
		block(10, "", make([]byte, 5<<20)...),
		block(2, "00000000"+"0000000000000010"+"00000003"+"00000001", []byte(payloads[0])...),
		block(3, "00000006", []byte(payloads[1])...),
		block(6, "00000000"+"0000000000000011"+"00000009"+"00000009", []byte(payloads[2])...),
	)
	if got, err := readAll(bytes.NewReader(file)); !slices.Equal(got, payloads) || !errors.Is(err, io.EOF) {
		t.Errorf("%q, %v", got, err)
	}
}

func TestDamageIsNotTakenForAnEarlyEnd(t *testing.T) {
	whole := pcapng(t, payloads...)
	data := bytes.Index(whole, []byte(payloads[1]))
	for _, at := range []int{data - 24, data - 22, data - 20, data - 8, data - 6} { // The block's length, the interface, the packet's length.
		file := slices.Clone(whole)
		file[at] += 0x20
		if got, err := readAll(bytes.NewReader(file)); len(got) != 1 || !errors.Is(err, ErrDamaged) {
			t.Errorf("byte %d: %q, %v", at, got, err)
		}
	}
}

func TestForeignFilesAreNamed(t *testing.T) {
	for file, want := range map[string]string{"": "empty", "\x28\xb5\x2f\xfd.": "zstd -d", "\x04\x22\x4d\x18": "lz4 -d", "hello": "neither", string(gzipped([]byte("PK\x03\x04"))): "zip"} {
		if _, err := NewReader(strings.NewReader(file)); !errors.Is(err, ErrNotCapture) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", file, err)
		}
	}
}

type zeros struct{}

func (zeros) Read(b []byte) (int, error) { return len(b), nil }

func TestAHugeLengthIsNotBelieved(t *testing.T) {
	plain, ng := classic(le, 0xa1b2c3d4, 0), pcapng(t, payloads...)
	copy(plain[24+16+len(payloads[0])+8:], "\x00\x00\x00\x70\x00\x00\x00\x70")
	copy(ng[bytes.Index(ng, []byte(payloads[1]))-8:], "\x00\x00\x00\x70")
	for _, file := range [][]byte{plain, ng} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got, err := readAll(io.MultiReader(bytes.NewReader(file), zeros{}))
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; len(got) != 1 || !errors.Is(err, ErrDamaged) || allocated > 8*MaxPacket {
			t.Errorf("%q, %v, after %d bytes", got, err, allocated)
		}
	}
}

func TestEveryLinkType(t *testing.T) {
	const ip, mac, frame = "45000014", "020000000001", "08000000" + "ffffffffffff" + "020000000001" + "020000000002" + "0000" + "45000014"
	for _, c := range []struct {
		link        layers.LinkType
		packet      string
		radio, from bool
	}{
		{127, "0000080000000000" + frame, true, true},
		{105, frame, true, true},
		{192, "00000c0069000000" + "aaaaaaaa" + frame, true, true},
		{192, "0000080001000000" + "ffffffffffff" + mac + "0800" + ip, false, true},
		{119, "440000000c000000" + "aaaaaaaa" + frame, true, true},
		{119, "802110010000000c" + "aaaaaaaa" + frame, true, true},
		{163, "802110010000000c" + "aaaaaaaa" + frame, true, true},
		{1, "ffffffffffff" + mac + "81000005" + "0800" + ip, false, true},
		{113, "000000010006" + mac + "0000" + "0800" + ip, false, true},
		{113, "000003230006" + mac + "0000" + "0004" + "0000080000000000" + frame, true, true},
		{276, "0800" + "0000" + "00000002" + "0001" + "0006" + mac + "0000" + ip, false, true},
		{101, ip, false, false},
		{228, ip, false, false},
		{0, "02000000" + ip, false, false},
	} {
		content, err := (&Packet{Link: c.link, Data: testvec.Bytes(c.packet)}).Unwrap()
		source, payload := content.Wired.Source, content.Wired.Payload
		if content.IsRadio {
			source, payload = content.Frame.Transmitter, content.Frame.Body
		}
		if err != nil || content.IsRadio != c.radio || (source == dot11.MAC{2, 0, 0, 0, 0, 1}) != c.from ||
			!bytes.Equal(payload, testvec.Bytes(ip)) || !c.radio && content.Wired.Type != dot11.IPv4 {
			t.Errorf("link type %d: %+v, %v", c.link, content, err)
		}
	}
	if _, err := (&Packet{Link: 220}).Unwrap(); !errors.Is(err, ErrLinkType) {
		t.Errorf("USB: %v", err)
	}
}

func TestFilesArePrivateAndNeverOverwritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new.pcapng")
	file, err := Create(path)
	check(t, err)
	defer file.Close()
	info, err := file.Stat()
	check(t, err)
	if _, err := Create(path); !errors.Is(err, os.ErrExist) || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("mode %v, and again: %v", info.Mode(), err)
	}
}

// smallDisk takes so many bytes.
type smallDisk struct {
	data []byte
	room int
}

var errFull = errors.New("no space left")

func (d *smallDisk) Write(b []byte) (int, error) {
	n := min(len(b), d.room-len(d.data))
	if d.data = append(d.data, b[:n]...); n < len(b) {
		return n, errFull
	}
	return n, nil
}

func (d *smallDisk) Truncate(size int64) error {
	d.data = d.data[:size]
	return nil
}

func TestARecordingIsWholeAtEveryMomentAndOnAFullDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, failures := &smallDisk{room: 1000}, make(chan error, 2)
		r, err := NewRecorder(disk, func(err error) { failures <- err })
		check(t, err)
		for recorded := 1; recorded < 30; recorded++ {
			r.Record(make([]byte, 50))
			synctest.Wait()
			reader, err := NewReader(bytes.NewReader(disk.data))
			check(t, err)
			for err == nil {
				_, err = reader.Next()
			}
			if !errors.Is(err, io.EOF) || len(failures) == 0 && reader.packets != recorded {
				t.Fatalf("%d of %d packets: %v", reader.packets, recorded, err)
			}
		}
		if err := r.Close(); len(failures) != 1 || !errors.Is(err, ErrWrite) || !errors.Is(err, errFull) {
			t.Errorf("%d failures: %v", len(failures), err)
		}
	})
}

func FuzzReader(f *testing.F) {
	for _, file := range files(f) {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		reader, err := NewReader(bytes.NewReader(file))
		for err == nil {
			var p Packet
			p, err = reader.Next()
			_, _ = p.Unwrap()
		}
		if !slices.ContainsFunc([]error{io.EOF, ErrNotCapture, ErrCutOff, ErrDamaged}, func(kind error) bool { return errors.Is(err, kind) }) {
			t.Error(err)
		}
	})
}
