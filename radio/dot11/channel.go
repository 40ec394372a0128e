package dot11

// Channel is the number of a 20 MHz channel in the 2.4 or 5 GHz band. Zero is unknown.
type Channel uint16

// ChannelAt returns the channel centred on a frequency, or zero if there is none.
func ChannelAt(mhz int) Channel {
	switch {
	case mhz == 2484:
		return 14
	case mhz >= 2412 && mhz <= 2472 && mhz%5 == 2:
		return Channel((mhz - 2407) / 5)
	case mhz >= 5160 && mhz <= 5885 && mhz%5 == 0:
		return Channel((mhz - 5000) / 5)
	}
	return 0
}

// Is5GHz reports whether c lies in the 5 GHz band.
func (c Channel) Is5GHz() bool { return c > 14 }

// MHz returns the centre frequency of c.
func (c Channel) MHz() int {
	switch {
	case c.Is5GHz():
		return 5000 + 5*int(c)
	case c == 14:
		return 2484
	}
	return 2407 + 5*int(c)
}

// Rate is a legacy bit rate in units of 500 kbit/s. Zero leaves the choice to the driver.
type Rate uint8

// Mbps is one megabit a second: 12 * Mbps.
const Mbps Rate = 2
