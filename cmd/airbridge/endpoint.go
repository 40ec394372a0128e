package main

import (
	"slices"
	"strings"

	"airbridge/sunrise/rooms"
)

// endpointKind is the part of an endpoint before its colon.
type endpointKind string

const (
	viaAir     endpointKind = "air"
	viaMitm    endpointKind = "ldn-mitm"
	viaRyuLDN  endpointKind = "ryuldn"
	viaLanPlay endpointKind = "lanplay"
	viaLANMode endpointKind = "lan-mode"
	// viaRoom has no detail for the room that a bridge serves itself.
	viaRoom endpointKind = "sunrise"
)

const endpointForms = "air[:CARD,...], ldn-mitm[:INTERFACE], ryuldn[:LISTEN], lanplay://HOST[:PORT], lan-mode[:INTERFACE], " +
	"lan-mode+lanplay://HOST[:PORT], an invite, or sunrise:FILE with one in it"

// endpoint names a place where networks are.
type endpoint struct {
	kind endpointKind
	// detail is what follows the colon: cards, an interface or an address. It may be empty.
	detail string
	// relayed says that LAN mode is on the relay in detail, and not on an interface.
	relayed bool
	// invite is a room's, once it has been read.
	invite rooms.Invite
}

func parseEndpoint(text string) (endpoint, error) {
	if invite, err := rooms.ParseInvite(text); err == nil {
		text = invite.Reveal() // Without what a message has put around it.
	}
	kind, detail, detailed := strings.Cut(text, ":")
	// Emulators call themselves RyuLDN and ldn_mitm.
	e := endpoint{kind: endpointKind(strings.ReplaceAll(strings.ToLower(kind), "_", "-")), detail: detail}
	valid := !detailed || detail != ""
	switch e.kind {
	case viaAir:
		valid = !detailed || !slices.Contains(e.cards(), "")
	case viaLANMode + "+" + viaLanPlay:
		e.kind, e.relayed = viaLANMode, true
		fallthrough
	case viaLanPlay:
		e.detail, valid = strings.CutPrefix(detail, "//")
		valid = valid && e.detail != ""
	case viaRoom:
		valid = detail != ""
	case viaMitm, viaRyuLDN, viaLANMode:
	default:
		valid = false
	}
	if !valid {
		return endpoint{}, usagef("an endpoint that begins %q is not one of %s", kind, endpointForms) // The rest may be a secret.
	}
	return e, nil
}

// String returns the endpoint as it is typed, which may be with a secret.
func (e endpoint) String() string {
	switch {
	case e.relayed:
		return string(viaLANMode+"+"+viaLanPlay) + "://" + e.detail
	case e.kind == viaLanPlay:
		return string(viaLanPlay) + "://" + e.detail
	case e.detail == "":
		return string(e.kind)
	}
	return string(e.kind) + ":" + e.detail
}

// meetsStrangers reports whether the endpoint is a room or a relay.
func (e endpoint) meetsStrangers() bool {
	return e.kind == viaRoom || e.kind == viaLanPlay || e.relayed
}

// cards returns the names of an air endpoint's cards. An empty name stands for the best card.
func (e endpoint) cards() []string { return strings.Split(e.detail, ",") }
