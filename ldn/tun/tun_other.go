//go:build !linux

package tun

import (
	"errors"

	wireguard "golang.zx2c4.com/wireguard/tun"

	"airbridge/ldn"
)

var errNotLinux = errors.New("it needs Linux")

func create(string) (wireguard.Device, error) { return nil, errNotLinux }

func configure(string, ldn.Member) error { return errNotLinux }
