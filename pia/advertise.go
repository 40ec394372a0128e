package pia

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia/packet"
)

// MaxLinkCode is the most bytes of a link code.
const MaxLinkCode = 16

// Room is what a game looks at to decide whether a network is for it.
type Room struct {
	// LinkCode is empty if there is none.
	LinkCode string
	// GameData is the game's own part of the application data. Nil stands for the profile's, which is blank.
	GameData []byte
}

// Advertise sets the application data of a network that is yet to be hosted: a fresh Pia header, and the game's data.
func Advertise(n *ldn.Network, title titles.Title, room Room) error {
	if err := Check(title); err != nil {
		return err
	}
	profile, code, game := title.Pia, room.LinkCode, room.GameData
	if game == nil {
		game = profile.GameData
	}
	filler := byte(0xfe)
	switch {
	case len(code) > MaxLinkCode:
		return fmt.Errorf("%w: the link code has more than %d bytes", ErrInvalid, MaxLinkCode)
	case code != "" && profile.LinkCode == titles.CodeInScene:
		scene, err := strconv.ParseUint(code, 10, 16)
		if err != nil {
			return fmt.Errorf("%w: this title's link code is its scene, a number up to 65535", ErrInvalid)
		}
		n.ID.Scene, code = uint16(scene), ""
	case code != "" && profile.LinkCode == titles.CodeInData:
		filler = 0
		head := binary.LittleEndian.AppendUint32(padCode(code, 0), uint32(len(code)))
		game = append(head, game[min(len(head), len(game)):]...)
	}
	format := Dialect(profile).Family
	f := families[format]
	var header []byte
	if system := cmp.Or(profile.SystemVersion, f.systemVersion); format.IsPia6() {
		h := packet.AppHeader6{SystemVersion: system, AppVersion: n.Host().AppVersion, PlayerLimit: true, Players: 1, Name: playerName(n.Host().Name)}
		if code != "" {
			h.Password = packet.Key(title.GameKey).MaskPassword([16]byte(padCode(code, filler)))
		}
		header = h.Append(nil)
	} else {
		// A searching Sword joins only a network whose id is above its own.
		header = packet.AppHeader5{
			NetworkID: 0xffff0000 | rand.Uint32N(0xffff), PasswordCRC: packet.PasswordCRC(code), SystemVersion: system, Size: f.headerSize, SessionParameter: rand.Uint32(),
		}.Append(nil)
	}
	if err := checkGameData(header, game); err != nil {
		return err
	}
	n.AppData = slices.Concat(header, game)
	return nil
}

func padCode(code string, filler byte) []byte {
	return append([]byte(code), bytes.Repeat([]byte{filler}, MaxLinkCode-len(code))...)
}

func checkGameData(header, game []byte) error {
	if room := ldn.MaxAppData - len(header); len(game) > room {
		return fmt.Errorf("%w: the game's data has %d bytes, and there is room for %d", ErrInvalid, len(game), room)
	}
	return nil
}

// TakeOver returns the network to host after ErrHandedOver. The console looks for one with its own link code, on its own channel.
func TakeOver(left ldn.Network, self ldn.Member) ldn.Network {
	n := ldn.NewNetwork(left.ID.Communication, left.Passphrase, ldn.Member{MAC: self.MAC, Name: self.Name, AppVersion: left.Host().AppVersion})
	n.ID.Scene, n.Protocol, n.Version, n.Limit, n.AppData = left.ID.Scene, cmp.Or(left.Protocol, n.Protocol), cmp.Or(left.Version, n.Version), left.Limit, slices.Clone(left.AppData)
	n.Air.Channel = left.Air.Channel
	if h, game, err := packet.ParseAppHeader6(left.AppData); err == nil {
		h.Players, h.Name = 1, playerName(self.Name)
		n.AppData = append(h.Append(nil), game...)
	}
	return n
}

// SplitAppData returns Pia's part of a family's application data, and the game's.
func SplitAppData(family packet.Format, data []byte) (header, game []byte, err error) {
	if family.IsPia6() {
		_, game, err = packet.ParseAppHeader6(data)
	} else {
		_, game, err = packet.ParseAppHeader5(data)
	}
	if err != nil {
		return nil, nil, err
	}
	return data[:len(data)-len(game)], game, nil
}

// withPlayers returns a header with its count of players set, if it has one.
func withPlayers(header []byte, players int) []byte {
	h, _, err := packet.ParseAppHeader6(header)
	if err != nil {
		return header
	}
	h.Players = uint8(players)
	return h.Append(nil)
}
