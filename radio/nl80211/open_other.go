//go:build !linux

package nl80211

import "airbridge/radio"

func open(Options) (radio.Device, error) { return nil, ErrNotLinux }

func survey() (Machine, error) { return Machine{}, ErrNotLinux }

func restore() ([]string, error) { return nil, ErrNotLinux }
