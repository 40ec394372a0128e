package nl80211

import "path"

// record is how a driver has done with consoles, as other projects report it.
type record int

const (
	fails record = iota - 1
	untried
	mixed
	reliable
	firstChoice
)

// driver is what is known of the kernel drivers whose names match a pattern.
type driver struct {
	pattern string
	record  record
	// hangs marks drivers that can freeze the machine when an interface is added.
	hangs bool
	// deafWhenActive marks drivers that offer an active monitor and then receive nothing.
	deafWhenActive bool
	// noHT marks drivers that get aggregation with a console wrong. Others keep HT, in which consoles advertise.
	noHT bool
}

// drivers is searched from the top.
var drivers = []driver{
	{pattern: "mt76x[02]u", record: firstChoice},
	{pattern: "rtw_8*", record: reliable, noHT: true},
	{pattern: "rtw88_*", record: reliable, noHT: true},
	{pattern: "mt792[15]*", record: mixed, deafWhenActive: true},
	{pattern: "rtw89_*", record: mixed},
	{pattern: "iwlwifi", record: fails},
	// The kernel's own Realtek drivers are named much like the vendor's below.
	{pattern: "rtl8xxxu"},
	{pattern: "rtl8187"},
	{pattern: "rtl8192[cd]u"},
	// Realtek's out-of-tree USB drivers: 8188eu, 88x2bu, 88XXau, and the same with rtl or r in front.
	{pattern: "8[1-9]*u", hangs: true},
	{pattern: "r8[1-9]*u", hangs: true},
	{pattern: "rtl8[1-9]*u", hangs: true},
	{pattern: "rtl8[1-9]*us", hangs: true},
}

func driverNamed(name string) driver {
	for _, d := range drivers {
		if ok, _ := path.Match(d.pattern, name); ok {
			return d
		}
	}
	return driver{}
}
