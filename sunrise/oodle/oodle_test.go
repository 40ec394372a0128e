package oodle_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"

	"airbridge/radio/testvec"
	"airbridge/sunrise/internal/fixture"
	"airbridge/sunrise/objects"
	"airbridge/sunrise/oodle"
)

func roundTrip(t rapid.TB, image []byte) []byte {
	stream, err := oodle.Encode(image)
	fixture.Check(t, err)
	if back, err := oodle.Decode(stream, len(image)); err != nil || !bytes.Equal(back, image) || len(stream) > len(image)+2 {
		t.Fatalf("%d bytes as %d: %v", len(image), len(stream), err)
	}
	return stream
}

func TestOodleVectors(t *testing.T) {
	fixture.Each(t, "oodle.json", func(t *testing.T, kind string, v struct {
		Plain fixture.Image
		Hex   testvec.Hex
	}) {
		want := v.Plain.Bytes(t)
		if got, err := oodle.Decode(v.Hex, len(want)); kind != "stream" || err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s: %v", kind, err)
		}
		if ours := roundTrip(t, want); len(ours) > len(v.Hex)*11/10 {
			t.Errorf("our stream has %d bytes, and theirs %d", len(ours), len(v.Hex))
		}
	})
}

func TestZeros(t *testing.T) {
	want := bytes.Join([][]byte{
		testvec.Bytes("8c06000029880027"), make([]byte, 8), testvec.Bytes("000010"), make([]byte, 16), testvec.Bytes("0000013c0000000000019f80"),
	}, nil)
	if got := roundTrip(t, make([]byte, 200)); !bytes.Equal(got, want) {
		t.Errorf("%x", got)
	}
	for _, size := range []int{199, 201} {
		if _, err := oodle.Decode(want, size); !errors.Is(err, oodle.ErrStream) {
			t.Errorf("as %d bytes: %v", size, err)
		}
	}
	for _, size := range []int{0, oodle.MaxSize + 1} {
		if _, err := oodle.Encode(make([]byte, size)); !errors.Is(err, oodle.ErrSize) {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

// images makes runs, noise and repeats, at lengths on both sides of each of the format's thresholds.
var images = rapid.Custom(func(t *rapid.T) []byte {
	image := []byte{1}
	for range rapid.IntRange(0, 60).Draw(t, "pieces") {
		length := rapid.SampledFrom([]int{1, 2, 3, 4, 16, 17, 18, 257, 258, 259, 271, 272, 273, 1000, 20000}).Draw(t, "length")
		distance, noise := rapid.IntRange(0, len(image)).Draw(t, "distance"), rapid.Uint32().Draw(t, "noise")
		for range min(length, oodle.MaxSize-len(image)) {
			if noise = noise*1664525 + 1013904223; distance%3 == 0 {
				image = append(image, byte(noise>>24))
			} else {
				image = append(image, image[len(image)-distance])
			}
		}
	}
	return image
})

func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { roundTrip(t, images.Draw(t, "image")) })
}

// TestAnotherDecoderReadsOurStreams runs ooz, in a process of its own.
func TestAnotherDecoderReadsOurStreams(t *testing.T) {
	folder := os.Getenv("AIRBRIDGE_OOZ")
	if _, err := os.Stat(filepath.Join(folder, "node_modules", "ooz-wasm")); folder == "" || err != nil {
		fixture.Lacks(t, "AIRBRIDGE_OOZ to name a folder in which npm has installed ooz-wasm")
	}
	all := [][]byte{make([]byte, oodle.MaxSize)}
	for seed := range 200 {
		all = append(all, images.Example(seed))
	}
	a := fixture.Full(t)
	a.Picked = true
	for _, family := range objects.Families {
		for _, e := range objects.View(a, family, objects.Change{}).Entries {
			all = append(all, e.Bytes())
		}
	}
	var input bytes.Buffer
	for _, image := range all {
		fixture.Check(t, json.NewEncoder(&input).Encode([]any{roundTrip(t, image), len(image)}))
	}
	node := exec.CommandContext(t.Context(), "node", "--input-type=module", "-e", `
		import { decompress } from "ooz-wasm";
		import { createInterface } from "node:readline";
		for await (const line of createInterface({ input: process.stdin })) {
			const [stream, size] = JSON.parse(line);
			process.stdout.write(decompress(Buffer.from(stream, "base64"), size));
		}`)
	node.Dir, node.Stdin, node.Stderr = folder, &input, os.Stderr
	output, err := node.Output()
	fixture.Check(t, err)
	for i, image := range all {
		var ok bool
		if output, ok = bytes.CutPrefix(output, image); !ok {
			t.Fatalf("ooz reads image %d of %d differently", i, len(all))
		}
	}
}

func FuzzDecode(f *testing.F) {
	for seed := range 8 {
		image := images.Example(seed)
		image = image[:min(len(image), 2000)]
		f.Add(roundTrip(f, image), len(image))
	}
	f.Fuzz(func(t *testing.T, stream []byte, size int) {
		if image, err := oodle.Decode(stream, size); err == nil && len(image) != size {
			t.Errorf("%d bytes for %d", len(image), size)
		}
		if len(stream) > 0 && len(stream) <= oodle.MaxSize {
			roundTrip(t, stream)
		}
	})
}
