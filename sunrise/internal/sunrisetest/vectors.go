// Package sunrisetest holds what the tests of several Sunrise packages share: the vectors' forms, made-up accounts and outside tools.
package sunrisetest

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"testing"

	"airbridge/radio/testvec"
	"airbridge/sunrise/account"
	"airbridge/sunrise/catalogue"
	"airbridge/sunrise/settings"
	"airbridge/sunrise/ws"
)

// Each runs a subtest for every vector of a file, which is given the vector's kind too.
func Each[T any](t *testing.T, file string, test func(t *testing.T, kind string, vector T)) {
	t.Helper()
	type head struct{ Kind, Name string }
	vectors := testvec.Load[struct{ Vectors []json.RawMessage }](t, testvec.Path(t, "sunrise/"+file)).Vectors
	testvec.Each(t, vectors, func(raw json.RawMessage) string { return fmt.Sprint(Decode[head](t, raw)) }, func(t *testing.T, raw json.RawMessage) {
		test(t, Decode[head](t, raw).Kind, Decode[T](t, raw))
	})
}

// Decode reads JSON.
func Decode[T any](t testing.TB, raw []byte) (value T) {
	t.Helper()
	Check(t, json.Unmarshal(raw, &value))
	return value
}

// Check ends a test on an error.
func Check(t interface {
	Helper()
	Fatal(...any)
}, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Image is bytes as a vector gives them.
type Image struct {
	Length            int
	SHA256, Hex, Zlib testvec.Hex
}

// Bytes returns them, checked against the length and the hash.
func (m Image) Bytes(t testing.TB) []byte {
	t.Helper()
	b := []byte(m.Hex)
	if m.Zlib != nil {
		r, err := zlib.NewReader(bytes.NewReader(m.Zlib))
		Check(t, err)
		b, err = io.ReadAll(r)
		Check(t, err)
	}
	if sum := sha256.Sum256(b); len(b) != m.Length || !bytes.Equal(sum[:], m.SHA256) {
		t.Fatal("the vector's image does not have its length and hash")
	}
	return b
}

// Overrides is the object of family 5 as a vector gives it.
type Overrides struct {
	Clock         uint64
	Flags, Values [][2]int32
}

// Object converts it.
func (o Overrides) Object() ws.Overrides {
	convert := func(rows [][2]int32) (list []ws.Override) {
		for _, row := range rows {
			list = append(list, ws.Override{Slot: uint16(row[0]), Value: row[1]})
		}
		return list
	}
	return ws.Overrides{Clock: o.Clock, Flags: convert(o.Flags), Values: convert(o.Values)}
}

// Settings is a vector's map of settings by name.
type Settings map[string]json.RawMessage

// Request converts it.
func (s Settings) Request(t testing.TB) *ws.SaveSettings {
	r := &ws.SaveSettings{Values: map[int]float64{}}
	for name, raw := range s {
		if place, ok := settings.Find(name); ok {
			r.Values[place] = Decode[float64](t, raw)
		} else if name == "key_bindings" {
			r.Bindings = Decode[*settings.Bindings](t, raw)
		} else {
			t.Fatalf("no setting %s", name)
		}
	}
	return r
}

// The types that follow hide each flag of the one that they embed, since a vector has numbers for those.

type item struct {
	account.Item
	Seen         int              `json:"seen"`
	SocketPolicy int              `json:"socket_policy"`
	Plugs        []catalogue.Hash `json:"plugs"`
}

func (v item) convert() account.Item {
	i := v.Item
	i.Seen, i.OwnPlugs, i.PlugCount = v.Seen != 0, v.SocketPolicy != 0, uint8(copy(i.Plugs[:], v.Plugs))
	return i
}

// Account is an account as a vector gives it.
type Account struct {
	SOID       ws.SOID
	SetupDone  int   `json:"profile_setup_completed"`
	SignIn     int64 `json:"sign_in_time"`
	Characters []struct {
		account.Sheet
		Preview             int `json:"preview_available"`
		Equipped, Inventory []item
	}
	Settings Settings
	Profile  []item                    `json:"profile_items"`
	Rewards  []account.DismantleReward `json:"dismantle_rewards"`
	Unlocks  [][5]int32
}

// Convert returns the account, with the vectors' catalogue.
func (v Account) Convert(t testing.TB) account.Account {
	c, err := catalogue.Load(testvec.Path(t, "sunrise/catalogue.json"))
	Check(t, err)
	s := &account.State{SOID: v.SOID, ProfileSetupDone: v.SetupDone != 0, DismantleRewards: v.Rewards, Settings: settings.Defaults()}
	given := v.Settings.Request(t)
	for place, value := range given.Values {
		s.Settings.Of[place] = value
	}
	s.Settings.Bindings = *cmp.Or(given.Bindings, &s.Settings.Bindings)
	for slot, from := range v.Characters {
		to := account.Character{Sheet: from.Sheet}
		to.SOID, to.PreviewAvailable = v.SOID+1+ws.SOID(slot), from.Preview != 0
		for _, i := range from.Equipped {
			to.Equipped[c.ByHash(i.Hash).Position()] = i.convert()
		}
		for _, i := range from.Inventory {
			to.Inventory = append(to.Inventory, i.convert())
		}
		s.Characters = append(s.Characters, to)
	}
	for _, i := range v.Profile {
		s.Profile = append(s.Profile, account.Stack{SOID: i.SOID, Hash: i.Hash, Quantity: i.Quantity, Serial: i.Serial, Seen: i.Seen != 0})
	}
	for _, u := range v.Unlocks {
		s.Unlocks.Set(account.Place{Character: int8(u[0]), Bank: catalogue.Bank(u[1]), Slot: u[2], Lane: uint8(u[3])}, u[4])
	}
	return account.Account{State: s, Session: account.Session{SignIn: v.SignIn}, Catalogue: c}
}
