//go:build guest

package scenario

import "testing"

// TestConsoleSeesMissingACKs shows that the stand-in's first rule bites on hwsim, which delivers frames whether or
// not they are acknowledged. Package console tests the other rules, with exact deadlines.
func TestConsoleSeesMissingACKs(t *testing.T) {
	t.Run("as guest", func(t *testing.T) {
		first.console(t, "-host", "-no-acks").seated()
		guest := second.console(t)
		if status := guest.wait(); status != 1 || !guest.said("does not acknowledge") {
			t.Errorf("status %d", status)
		}
	})
	t.Run("as host", func(t *testing.T) {
		inSelection(t, false)
		host := first.console(t, "-host").seated()
		second.console(t, "-no-acks")
		if broken := host.await("rule_broken").Broken; broken != "the peer does not acknowledge frames" {
			t.Error(broken)
		}
	})
}
