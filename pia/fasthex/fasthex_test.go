package fasthex

import (
	"encoding/hex"
	"testing"

	"pgregory.net/rapid"
)

func TestAppendAgreesWithTheStandardLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := rapid.SliceOf(rapid.Byte()).Draw(t, "data")
		if got, want := string(Append([]byte("x"), data)), "x"+hex.EncodeToString(data); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
