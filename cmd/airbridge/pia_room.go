package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"airbridge/ldn"
	"airbridge/ldn/sniff"
	"airbridge/ldn/titles"
	"airbridge/pia"
	"airbridge/pia/dissect"
	"airbridge/pia/lan"
	"airbridge/pia/packet"
	"airbridge/radio/dot11"
	"airbridge/radio/pcap"
)

var errNoRoom = errors.New("the capture shows no room of the title")

// roomFlags say what a host advertises to the game.
type roomFlags struct {
	linkCode, capture string
	lan.Room
	attributes []uint
}

func (f *roomFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.linkCode, "link-code", "", "with --pia: the `CODE` that the console's player has entered")
	flags.Func("game-data", "with --pia: the game's own part of the application data, in `HEX` (default: blank)", func(text string) (err error) {
		f.GameData, err = parseHex(text)
		return err
	})
	flags.StringVar(&f.capture, "game-data-from", "", "with --pia: copy that, and the scene, from the title's first room in a capture `FILE`")
	flags.UintSliceVar(&f.attributes, "attributes", nil, "in LAN mode: up to six `NUMBERS` that searchers match")
	flags.Lookup("attributes").DefValue = ""
	command.MarkFlagsMutuallyExclusive("app-data", "game-data", "game-data-from")
	command.MarkFlagsMutuallyExclusive("app-data", "link-code")
}

// prepareRoom checks the title of a Pia host, and completes its room.
func (a *app) prepareRoom(ctx context.Context, f *hostFlags) error {
	title := f.game.title(f.id)
	if f.seat.pia.on && f.game.key == "" && f.id == 0 {
		return usagef("give --title")
	}
	if err := f.seat.pia.check(cmp.Or(title.Name, f.id.String()), title); err != nil {
		return err
	}
	if f.room.capture != "" {
		room, err := a.readRoom(ctx, f, title)
		if err != nil {
			return err
		}
		f.room.Room = room
		f.edits = slices.Insert(f.edits, 0, func(n *ldn.Network) { n.ID.Scene = uint16(room.GameMode) })
	}
	for i, value := range f.room.attributes {
		if i >= len(f.room.Attributes) || uint(uint32(value)) != value {
			return usagef("--attributes takes up to six numbers of 32 bits")
		}
		f.room.Attributes[i] = uint32(value)
	}
	return nil
}

// advertise gives a Pia host's network its application data, unless --app-data has.
func (f *hostFlags) advertise(n *ldn.Network, title titles.Title) (err error) {
	switch {
	case !f.seat.pia.on:
	case n.AppData == nil:
		err = pia.Advertise(n, title, pia.Room{LinkCode: f.room.linkCode, GameData: f.room.GameData})
	default:
		_, _, err = pia.SplitAppData(pia.Dialect(title.Pia).Family, n.AppData)
	}
	return err
}

// roomFinder keeps a title's first advertisement or browse reply in a capture.
type roomFinder struct {
	title     titles.Title
	dissector *dissect.Dissector
	room      *lan.Room
	// unopened is why an advertisement of the title could not be read.
	unopened error
}

func (r *roomFinder) Network(_ *sniff.Origin, news ldn.Sighting) {
	if n := &news.Network; r.room == nil && slices.Contains(r.title.IDs(), n.ID.Communication) {
		_, game, err := pia.SplitAppData(pia.Dialect(r.title.Pia).Family, n.AppData)
		if r.unopened = cmp.Or(news.Err, err); r.unopened == nil {
			r.room = &lan.Room{GameMode: uint32(n.ID.Scene), GameData: append([]byte{}, game...)}
		}
	}
}

func (r *roomFinder) Packet(at *sniff.Origin, e dot11.Ethernet) {
	if r.room != nil || at.Network != nil || e.Type != dot11.IPv4 {
		return
	}
	if d := r.dissector.Add(nil, e.Source, e.Payload, at.Time); d != nil && d.Reply != nil {
		// A reply does not name its game, so its versions must do.
		if s := cmp.Or(d.Reply.Session5, new(packet.Session5)); r.title.Pia.LANVersion != 0 && s.SystemVersion == r.title.Pia.LANVersion && uint16(s.AppVersion) == r.title.AppVersion {
			r.room = &lan.Room{GameMode: s.GameMode, Attributes: s.Attributes, Limit: int(s.MaxParticipants), GameData: s.AppData}
		}
	}
}

func (*roomFinder) Opened(*sniff.Origin, []byte, dot11.Key) {}
func (*roomFinder) Step(*sniff.Origin, sniff.Step)          {}
func (*roomFinder) Closed(*sniff.Origin, error)             {}

func (a *app) readRoom(ctx context.Context, f *hostFlags, title titles.Title) (lan.Room, error) {
	air, config, err := a.configure(&decodeFlags{game: f.game, keyFile: f.medium.keyFile})
	if err != nil {
		return lan.Room{}, err
	}
	in, err := a.openInput(ctx, f.room.capture)
	if err != nil {
		return lan.Room{}, err
	}
	defer in.close()
	defer a.status("")
	finder := &roomFinder{title: title, dissector: dissect.New(config)}
	decoder := sniff.NewDecoder(air, finder)
	reader, err := pcap.NewReader(in)
	for err == nil && finder.room == nil {
		var p pcap.Packet
		if p, err = reader.Next(); err == nil {
			decoder.Add(p)
		}
	}
	switch decoder.Flush(); {
	case finder.room != nil:
		return *finder.room, nil
	case errors.Is(err, io.EOF), errors.Is(err, pcap.ErrCutOff):
		err = cmp.Or(finder.unopened, errNoRoom)
	}
	return lan.Room{}, fmt.Errorf("%s: %w", f.room.capture, err)
}
