package main

import (
	"slices"
	"strings"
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
}

func parseEndpoint(text string) (endpoint, error) {
	kind, detail, detailed := strings.Cut(text, ":")
	e := endpoint{kind: endpointKind(kind), detail: detail}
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
func (e endpoint) String() string { return strings.TrimSuffix(string(e.kind)+":"+e.detail, ":") }

// cards returns the names of an air endpoint's cards. An empty name stands for the best card.
func (e endpoint) cards() []string { return strings.Split(e.detail, ",") }
