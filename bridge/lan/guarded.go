package lan

import (
	"airbridge/bridge/mitm"
	"airbridge/ldn"
	"airbridge/ldn/tun"
)

// Guarded returns a LAN on which the members that we stand for reach only the game. The guard must open mitm.Port.
func Guarded(l mitm.LAN, guard *tun.Guard) mitm.LAN { return guarded{l, guard} }

type guarded struct {
	mitm.LAN
	guard *tun.Guard
}

func (g guarded) Attach(h mitm.Handler) { g.LAN.Attach(guardedHandler{h, g.guard}) }

func (g guarded) WritePacket(b []byte) error {
	if p, ok := ldn.ParsePacket(b); !ok || !g.guard.LetsIn(p) {
		return tun.ErrNotTheGames
	}
	return g.LAN.WritePacket(b)
}

type guardedHandler struct {
	mitm.Handler
	guard *tun.Guard
}

func (h guardedHandler) Receive(p ldn.Packet) {
	if h.guard.LetsOut(p) {
		h.Handler.Receive(p)
	}
}
