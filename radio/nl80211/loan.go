package nl80211

import (
	"encoding/json"
	"strings"

	"airbridge/radio/daemons"
)

// loan is what must be undone to give an interface back. It is kept in the interface's alias, which outlives a killed
// process, needs no privilege that the radio does not, and vanishes with the interface.
type loan struct {
	Up    bool           `json:"up,omitempty"`
	Holds []daemons.Hold `json:"holds,omitempty"`
	// Uplink says that it was connected, so that the next process does not take it for a spare.
	Uplink bool `json:"uplink,omitempty"`
}

const (
	loanMark = "lent to airbridge "
	// maxAlias is the kernel's limit, less a NUL.
	maxAlias = 254
)

// alias returns an interface's own alias with the loan added, and whether that fits.
func (l *loan) alias(own string) (string, bool) {
	text, _ := json.Marshal(l) // It is a plain struct.
	alias := own + loanMark + string(text)
	return alias, len(alias) <= maxAlias
}

// parseAlias returns an interface's own alias, and the loan that follows it, if there is one.
func parseAlias(alias string) (string, *loan) {
	for start := range len(alias) {
		if text, marked := strings.CutPrefix(alias[start:], loanMark); marked && strings.HasPrefix(text, "{") {
			if l := new(loan); json.Unmarshal([]byte(text), l) == nil {
				return alias[:start], l
			}
		}
	}
	return alias, nil
}
