package console

import (
	"errors"
	"net/netip"
	"testing"
	"testing/synctest"

	"airbridge/bridge/mitm"
	"airbridge/bridge/mitm/mitmtest"
	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia"
)

// TestPiaRunsOnAnotherMedium plays over ldn_mitm, on a LAN whose two members are not in one /24.
func TestPiaRunsOnAnotherMedium(t *testing.T) {
	for _, key := range []string{"swsh", "sv"} {
		synctest.Test(t, func(t *testing.T) {
			var cables mitmtest.Switch
			ours, theirs := mitm.New(mitm.Config{}, cables.Plug("10.13.7.7/16")), mitm.New(mitm.Config{}, cables.Plug("10.13.200.9/16"))
			defer ours.Close()
			defer theirs.Close()
			title, _ := titles.Builtin().ByKey(key)
			m, n := &match{consoles: title, verdict: make(chan error, 1)}, title.NewNetwork(ldn.Member{Addr: netip.MustParseAddr("10.13.7.7")})
			must(0, pia.Advertise(&n, title, pia.Room{}))
			m.link = must(ours.Host(t.Context(), n, nil))
			s := must(pia.Host(must(pia.OverLDN(m.link, title)), pia.Config{Title: title}))
			link := must(theirs.Join(t.Context(), must(ldn.Find(t.Context(), theirs, func(ldn.Network) bool { return true })), ldn.Member{}))
			defer link.Close()
			go func() { m.verdict <- Play(t.Context(), link, GameConfig{Title: title}) }()
			if err := errors.Join(m.converse(t.Context(), s), m.finish(t, s, false)); err != nil {
				t.Error(key, err)
			}
		})
	}
}
