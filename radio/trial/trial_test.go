package trial

import (
	"errors"
	"testing"
	"testing/synctest"

	"airbridge/radio"
	"airbridge/radio/sim"
)

func TestTrialsFindEachFault(t *testing.T) {
	for _, strategy := range []radio.Strategy{radio.Anchored, radio.Raw} {
		for _, c := range []struct {
			quirks                      sim.Quirks
			injection, acknowledgements error
		}{
			{sim.Quirks{}, nil, nil},
			{sim.Quirks{NoEcho: true}, ErrNoEcho, nil},
			{sim.Quirks{NoAcknowledgements: true}, nil, radio.ErrNotAcknowledging},
		} {
			synctest.Test(t, func(t *testing.T) {
				air := sim.New(sim.Config{})
				card, good := radio.NewCard(air.NewDevice(c.quirks), radio.Options{Strategy: strategy}), air.NewCard()
				expect := func(what string, got, want error) {
					if !errors.Is(got, want) {
						t.Errorf("%s, %+v: %s: %v, want %v", strategy, c.quirks, what, got, want)
					}
				}
				expect("injection", Injection(t.Context(), card), c.injection)

				asHost, _, err := Between(t.Context(), card, good)
				expect("as host", errors.Join(err, asHost.Reception, asHost.Acknowledgements), c.acknowledgements)
				_, asGuest, err := Between(t.Context(), good, card)
				expect("as guest", errors.Join(err, asGuest.Reception, asGuest.Acknowledgements), c.acknowledgements)

				bss := newBSS()
				ap, err := good.StartAP(bss, &party{fail: func(err error) { t.Error(err) }})
				if err != nil {
					t.Fatal(err)
				}
				defer ap.Close()
				expect("with a stranger", Acknowledgements(t.Context(), card, bss), c.acknowledgements)
			})
		}
	}
}

func TestSilenceIsNoPass(t *testing.T) {
	if r := judge(0, radio.Stats{}, radio.Stats{}); !errors.Is(r.Reception, ErrDeaf) || !errors.Is(r.Acknowledgements, ErrNoEvidence) {
		t.Error(r)
	}
}
