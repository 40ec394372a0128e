//go:build !linux

package tun

import (
	"errors"
	"net/netip"

	wireguard "golang.zx2c4.com/wireguard/tun"
)

var errNotLinux = errors.New("it needs Linux")

func create(string) (wireguard.Device, error) { return nil, errNotLinux }

func configure(string, netip.Prefix, netip.Prefix) error { return errNotLinux }

func route(string, netip.Addr, bool) error { return errNotLinux }
