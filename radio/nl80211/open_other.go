//go:build !linux

package nl80211

import (
	"fmt"

	"airbridge/radio"
)

func open(Options) (radio.Device, error) {
	return nil, fmt.Errorf("%w: monitor mode and injection need Linux", radio.ErrNoCard)
}
