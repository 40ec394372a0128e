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
	// join and host are left out where nobody has reported.
	join, host Ability
	advice     string
	// stations is the most that its access point takes, where that is fewer than a game has.
	stations int
	// hangs marks drivers that can freeze the machine when an interface is added.
	hangs bool
	// deafWhenActive marks drivers that offer an active monitor and then receive nothing.
	deafWhenActive bool
	// noHT marks drivers that get aggregation with a console wrong. Others keep HT, in which consoles advertise.
	noHT bool
}

// What has been reported.
var (
	works     = Ability{Yes, "other projects have done it with a console, on this driver"}
	simulated = Ability{Yes, "airbridge's tests do it on this simulated radio, which no console can hear"}
)

const rtw88Advice = "if it drops off the USB bus, load rtw88_usb with switch_usb_mode=N and rtw88_core with disable_lps_deep=Y, and plug it in again"

// drivers is searched from the top.
var drivers = []driver{
	{pattern: "mt76x0u", record: firstChoice, join: works, host: works},
	{pattern: "mt76x2u", record: firstChoice, join: works, host: works, advice: "plug it in again between joining and hosting: it keeps the old key"},
	{pattern: "rtw_8*", record: reliable, noHT: true, join: works, host: works, advice: rtw88Advice},
	{pattern: "rtw88_*", record: reliable, noHT: true, join: works, host: works, advice: rtw88Advice},
	{
		pattern: "mt792[15]*", record: mixed, deafWhenActive: true, join: works,
		host:   Ability{Doubtful, "another project has hosted on PCIe; injection on USB is broken in several kernels from 6.9"},
		advice: "it broadcasts at its lowest rate, so try --unicast-broadcasts",
	},
	{pattern: "rtw89_*", record: mixed, join: works, host: Ability{Doubtful, "in the one report, the console associated and left at once"}},
	{
		pattern: "iwlwifi", record: fails,
		join:   Ability{No, "other projects report that it associates and then gets no address"},
		host:   Ability{No, "another project reports that it does not acknowledge data as an access point"},
		advice: "a second card as its monitor, --via air:THIS+OTHER, may let it join",
	},
	// Its eight slots are shared with the access point and the monitor.
	{pattern: "ath9k_htc", stations: 6},
	{pattern: "mac80211_hwsim", join: simulated, host: simulated},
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
