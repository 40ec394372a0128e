package main

import (
	"encoding/hex"
	"testing"

	"pgregory.net/rapid"
)

func TestAppendHexAgreesWithTheStandardLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := rapid.SliceOf(rapid.Byte()).Draw(t, "data")
		if got, want := string(appendHex([]byte("x"), data)), "x"+hex.EncodeToString(data); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
