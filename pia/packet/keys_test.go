package packet

import (
	"encoding/json"
	"errors"
	"net/netip"
	"testing"

	"airbridge/radio/testvec"
)

func TestKeyVectors(t *testing.T) {
	type vector struct {
		Kind, Password string
		Seed           json.RawMessage
		Version, Port  uint16
		GameKey        testvec.Hex `json:"game_key"`
		KeyParam       testvec.Hex `json:"key_param"`
		MAC            testvec.Hex
		IP             netip.Addr
		Expect         struct {
			State, Draws []testvec.Number
			GameKey      testvec.Hex    `json:"game_key"`
			SessionKey   testvec.Hex    `json:"session_key"`
			Constant     testvec.Number `json:"constant_id"`
			Service      uint32         `json:"service_variable_id"`
			CRC          uint32
		}
	}
	testvec.Each(t, testvec.Load[[]vector](t, testvec.Path(t, "pia-wire/keys.json")), func(v vector) string { return v.Kind }, func(t *testing.T, v vector) {
		switch want := v.Expect; v.Kind {
		case "sead":
			var seed uint32
			check(t, json.Unmarshal(v.Seed, &seed))
			random := NewSEAD(seed)
			for i, state := range NewSEAD(seed) {
				same(t, []testvec.Number{want.State[i], want.Draws[i]}, []testvec.Number{testvec.Number(state), testvec.Number(random.Uint32())})
			}
			same(t, Key(want.SessionKey), Key(v.GameKey).Pia5Key(seed))
		case "seeded-game-key":
			var seed testvec.Hex
			check(t, json.Unmarshal(v.Seed, &seed))
			same(t, Key(want.GameKey), Key(seed).Seeded(v.Version))
		case "lan-session-key":
			same(t, Key(want.SessionKey), Key(v.GameKey).LANKey(KeyParameter(v.KeyParam)))
		case "ldn-ids":
			same(t, StationIDs{uint64(want.Constant), want.Service}, LDNStationIDs([6]byte(v.MAC)))
		case "lan-ids":
			same(t, StationIDs{uint64(want.Constant), want.Service}, LANStationIDs(netip.AddrPortFrom(v.IP, v.Port)))
		case "password-crc":
			same(t, want.CRC, PasswordCRC(v.Password))
		default:
			t.Fatal("unknown kind")
		}
	})
}

func TestAppDataVectors(t *testing.T) {
	type vector struct {
		Name    string
		GameKey testvec.Hex `json:"game_key"`
		AppData testvec.Hex `json:"application_data"`
		Expect  struct {
			Family, Players uint8
			Name            string
			NetworkID       uint32      `json:"network_id"`
			PasswordCRC     uint32      `json:"password_crc"`
			SystemVersion   uint8       `json:"system_version"`
			AppVersion      uint16      `json:"application_version"`
			Size            uint8       `json:"header_size"`
			Parameter       uint32      `json:"session_param"`
			PlayerLimit     uint8       `json:"player_limit_enabled"`
			Encoding        uint8       `json:"name_encoding"`
			Game            testvec.Hex `json:"game_data"`
			SessionKey      testvec.Hex `json:"session_key"`
			Field           testvec.Hex `json:"password_field"`
			Password        testvec.Hex
		}
	}
	testvec.Each(t, testvec.Load[[]vector](t, testvec.Path(t, "pia-wire/appdata.json")), func(v vector) string { return v.Name }, func(t *testing.T, v vector) {
		want := v.Expect
		if same(t, want.Family == 6, IsAppHeader6(v.AppData)); want.Family == 5 {
			h, game, err := ParseAppHeader5(v.AppData)
			check(t, err)
			same(t, AppHeader5{want.NetworkID, want.PasswordCRC, want.SystemVersion, want.Size, want.Parameter}, h)
			same(t, want.Game, game)
			same(t, v.AppData, append(h.Append(nil), game...))
			s, err := DeriveLDNSession(V4, Key(v.GameKey), [16]byte{}, v.AppData)
			check(t, err)
			same(t, Key(want.SessionKey), s.Key())
			return
		}
		h, game, err := ParseAppHeader6(v.AppData)
		check(t, err)
		same(t, AppHeader6{want.SystemVersion, want.AppVersion, [16]byte(want.Field), want.PlayerLimit != 0, want.Players, Name{want.Encoding, h.Name.Bytes}}, h)
		same(t, want.Name, h.Name.String())
		same(t, want.Game, game)
		same(t, v.AppData, append(h.Append(nil), game...))
		if want.Password != nil {
			same(t, [16]byte(want.Password), Key(v.GameKey).MaskPassword(h.Password))
		}
	})
}

func TestPia57UsesTheGameKeyItself(t *testing.T) {
	data := AppHeader5{NetworkID: 7, SystemVersion: 1}.Append(nil)
	if s, err := DeriveLDNSession(LegacyGCM, Key{9}, [16]byte{}, data); err != nil || s.Key() != (Key{9}) || s.NetworkID() != 7 || len(data) != 20 {
		t.Errorf("%x: %v", data, err)
	}
	if _, err := DeriveLDNSession(V4, Key{}, [16]byte{}, make([]byte, 100)); !errors.Is(err, ErrNoAppHeader) {
		t.Errorf("with no header: %v", err)
	}
}

func TestAKeyParameterWrapsWithoutCarry(t *testing.T) {
	if key := (Key{1}); key.LANKey(KeyParameter{30: 7, 31: 0xff}) != key.hmac([]byte{30: 7, 31: 0}) {
		t.Error("the last byte has carried")
	}
}

func TestNameInUTF16(t *testing.T) {
	same(t, "Aゲa", Name{UTF16, "A\x00\xb2\x30a"}.String())
}

func FuzzAppData(f *testing.F) {
	f.Add(AppHeader5{SystemVersion: 5, Size: 24}.Append(nil))
	f.Add(AppHeader6{SystemVersion: 21, Name: Name{UTF16, "A"}}.Append(nil))
	f.Fuzz(func(t *testing.T, b []byte) {
		if h, _, err := ParseAppHeader5(b); err == nil && !IsAppHeader6(h.Append(nil)) {
			again, _, _ := ParseAppHeader5(h.Append(nil))
			same(t, h, again)
		}
		if h, _, err := ParseAppHeader6(b); err == nil {
			again, _, _ := ParseAppHeader6(h.Append(nil))
			same(t, h, again)
			same(t, h.Name.String(), again.Name.String())
		}
	})
}
