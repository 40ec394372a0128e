package pia_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia"
	"airbridge/pia/packet"
	"airbridge/radio/testvec"
)

// titlesWith returns the titles with a game key and a profile, or else profiles such as a user would write for it.
func titlesWith(key []byte, systemVersion uint8) []titles.Title {
	list := slices.DeleteFunc(titles.Builtin(), func(t titles.Title) bool { return t.Pia == nil || !bytes.Equal(t.GameKey, key) })
	if len(list) > 0 {
		return list
	}
	for _, p := range []titles.Profile{{Family: 4}, {Family: 9}, {Family: 11}, {Family: 11, LinkCode: titles.CodeInData}} {
		p.SystemVersion, p.Protocols = systemVersion, []byte{0, 0}
		list = append(list, titles.Title{GameKey: key, Pia: &p})
	}
	return list
}

// TestAdvertisementVectors builds what consoles advertised, from the link code and the game's data alone.
func TestAdvertisementVectors(t *testing.T) {
	type vector struct {
		Name    string
		GameKey testvec.Hex `json:"game_key"`
		AppData testvec.Hex `json:"application_data"`
		Expect  struct {
			Name          string
			Password      testvec.Hex
			SystemVersion uint8       `json:"system_version"`
			AppVersion    uint16      `json:"application_version"`
			Game          testvec.Hex `json:"game_data"`
		}
	}
	vectors := testvec.Load[[]vector](t, testvec.Path(t, "pia-wire/appdata.json"))
	testvec.Each(t, vectors, func(v vector) string { return v.Name }, func(t *testing.T, v vector) {
		room := pia.Room{LinkCode: string(slices.DeleteFunc(v.Expect.Password, func(b byte) bool { return b == 0 || b == 0xfe })), GameData: append([]byte{}, v.Expect.Game...)}
		if room.LinkCode != "" && bytes.HasPrefix(room.GameData, []byte(room.LinkCode)) {
			clear(room.GameData[:min(len(room.GameData), 20)]) // The code and its length are ours to write.
		}
		built := slices.ContainsFunc(titlesWith(v.GameKey, v.Expect.SystemVersion), func(title titles.Title) bool {
			n := title.NewNetwork(ldn.Member{Name: v.Expect.Name, AppVersion: v.Expect.AppVersion})
			if pia.Advertise(&n, title, room) != nil {
				return false
			}
			if pia.Dialect(title.Pia).Family.IsPia6() {
				n.AppData[0x16] = max(n.AppData[0x16], v.AppData[min(len(v.AppData)-1, 0x16)]) // Players may have joined since.
			} else {
				// The network id and the session parameter are random, and a password's CRC does not tell it.
				copy(n.AppData, v.AppData[:8])
				copy(n.AppData[12:16], v.AppData[12:])
			}
			return bytes.Equal(n.AppData, v.AppData)
		})
		if !built {
			t.Error("no title advertises this")
		}
	})
}

func TestLinkCodes(t *testing.T) {
	advertise := func(key string, room pia.Room) (ldn.Network, error) {
		title, _ := titles.Builtin().ByKey(key)
		n := title.NewNetwork(ldn.Member{})
		err := pia.Advertise(&n, title, room)
		return n, err
	}
	code := pia.Room{LinkCode: "123456789"}
	if h, game, _ := packet.ParseAppHeader5(must(advertise("swsh", code)).AppData); h.PasswordCRC != 0xcbf43926 || len(game) != 0x168 {
		t.Errorf("%+v with %d bytes", h, len(game))
	}
	if n := must(advertise("lgpe", pia.Room{LinkCode: "321"})); n.ID.Scene != 321 || n.AppData[4] != 0 {
		t.Errorf("%+v", n)
	}
	h, _, _ := packet.ParseAppHeader6(must(advertise("sv", code)).AppData)
	if password := packet.Key([]byte("p1frXqxmeCZWFv0X")).MaskPassword(h.Password); string(password[:]) != "123456789\xfe\xfe\xfe\xfe\xfe\xfe\xfe" {
		t.Errorf("%q", password)
	}
	for key, room := range map[string]pia.Room{"lgpe": code, "za": {LinkCode: strings.Repeat("1", 17)}, "sv": {GameData: make([]byte, 293)}} {
		if _, err := advertise(key, room); !errors.Is(err, pia.ErrInvalid) {
			t.Error(key, err)
		}
	}
	if _, err := advertise("mk8d", pia.Room{}); !errors.Is(err, pia.ErrNoProfile) {
		t.Error(err)
	}
}
