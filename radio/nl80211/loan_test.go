package nl80211

import (
	"reflect"
	"strings"
	"testing"

	"airbridge/radio/daemons"
)

func FuzzAlias(f *testing.F) {
	for _, alias := range []string{"", "the user's own", loanMark, loanMark + "{", loanMark + `{"up":true}`, "x" + loanMark + `{"holds":[{"daemon":7}]}`} {
		f.Add(alias)
	}
	f.Fuzz(func(t *testing.T, alias string) {
		own, old := parseAlias(alias)
		if old == nil && own != alias {
			t.Errorf("%q became %q", alias, own)
		}
		want := &loan{Up: true, Holds: []daemons.Hold{{Daemon: daemons.Supplicant, Config: "/etc/" + loanMark + "{", Driver: "nl80211"}}}
		lent, _ := want.alias(own)
		if back, got := parseAlias(lent); back != own || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %q and %+v", lent, back, got)
		}
	})
}

func TestAliasHasALimit(t *testing.T) {
	if _, fits := new(loan).alias(strings.Repeat("x", 250)); fits {
		t.Error("the kernel would refuse it")
	}
}
