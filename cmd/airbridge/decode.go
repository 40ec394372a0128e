package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"airbridge/ldn"
	"airbridge/ldn/keys"
	"airbridge/ldn/sniff"
	"airbridge/pia/dissect"
	"airbridge/pia/packet"
	"airbridge/radio/pcap"
)

type decodeFlags struct {
	game                gameFlags
	keyFile, try, write string
	gameKey             *packet.Key
	assumed             *ldn.Network
	filter              filter
	excerpt             int
	showKeys            bool
}

func (a *app) decodeCommand() *cobra.Command {
	var f decodeFlags
	command := &cobra.Command{
		Use:   "decode FILE",
		Short: "Decrypt and explain a capture",
		Long: `Decrypt and explain a capture, or with - standard input: networks, joins, leaves
and Pia's messages. It reads pcap and pcapng, from the air or from a wire.`,
		Example: "  airbridge decode trade.pcapng --protocol reliable\n  airbridge decode trade.pcapng --write - | wireshark -k -i -",
		Args:    cobra.ExactArgs(1),
		RunE:    func(command *cobra.Command, args []string) error { return a.decode(command.Context(), args[0], &f) },
	}
	f.game.register(command)
	f.filter.register(command)
	flags := command.Flags()
	flags.StringVar(&f.keyFile, "keys", "", keysUsage)
	flags.StringVar(&f.try, "try", "", "a `FILE` of guesses at the passphrase and the game key, one a line")
	flags.StringVarP(&f.write, "write", "w", "", "also write a decrypted pcapng `FILE` for Wireshark, or - for that alone")
	flags.IntVar(&f.excerpt, "bytes", defaultExcerpt, "the `NUMBER` of bytes of each payload to show; JSON has them all")
	flags.BoolVar(&f.showKeys, "show-keys", false, "print each network's CCMP key, which opens only that network")
	flags.Func("game-key", "Pia's game key, in `HEX`", func(text string) error {
		key, err := parseBlock(text)
		f.gameKey = new(packet.Key(key))
		return err
	})
	assumed := func() *ldn.Network {
		f.assumed = cmp.Or(f.assumed, new(ldn.Network))
		return f.assumed
	}
	flags.Func("session-id", "for Pia 6 in a wired capture of local wireless that lacks ldn_mitm's tables: the session id, in `HEX`", func(text string) (err error) {
		assumed().ID.Session, err = parseBlock(text)
		return err
	})
	flags.Func("app-data", "for Pia 5 in such a capture: the application data, in `HEX`", func(text string) (err error) {
		assumed().AppData, err = parseHex(text)
		return err
	})
	flags.Func("mac", "for Pia 5 in such a capture, if it lacks them: a member's `ADDRESS=MAC`; may be repeated", func(text string) error {
		var m ldn.Member
		addr, mac, _ := strings.Cut(text, "=")
		err := cmp.Or(m.Addr.UnmarshalText([]byte(addr)), m.MAC.UnmarshalText([]byte(mac)))
		assumed().Members = append(assumed().Members, m)
		return err
	})
	return command
}

// configure reads the files that the flags name.
func (a *app) configure(f *decodeFlags) (air sniff.Config, pia dissect.Config, err error) {
	if f.excerpt < 0 {
		return air, pia, usagef("--bytes must not be negative")
	}
	if err := f.game.load(); err != nil {
		return air, pia, err
	}
	air = sniff.Config{Titles: f.game.table, Passphrase: f.game.title(0).Passphrase}
	// A wired capture needs no key file, and the summary says so if this one does.
	if air.Keys, err = a.loadKeys(f.keyFile); err != nil && (f.keyFile != "" || !errors.Is(err, keys.ErrNoKeys)) {
		return air, pia, err
	}
	if f.try != "" {
		file, err := os.Open(f.try)
		if err == nil {
			defer file.Close()
			air.Candidates, err = sniff.ReadCandidates(file)
		}
		if err != nil {
			return air, pia, fmt.Errorf("%w of guesses: %w", errInput, err)
		}
	}
	pia = dissect.Config{Titles: f.game.table, GameKey: f.gameKey, Candidates: air.Candidates, Assumed: f.assumed}
	if chosen := f.game.chosen.GameKey; pia.GameKey == nil && chosen != nil {
		pia.GameKey = new(packet.Key(chosen))
	}
	return air, pia, nil
}

func (a *app) decode(ctx context.Context, path string, f *decodeFlags) error {
	air, pia, err := a.configure(f)
	if err != nil {
		return err
	}
	in, err := a.openInput(ctx, path)
	if err != nil {
		return err
	}
	defer in.close()
	reader, err := pcap.NewReader(in)
	if err != nil {
		return cmp.Or(context.Cause(ctx), fmt.Errorf("%s: %w", path, err))
	}
	out := newBackground(a.stdout)
	t := newTimeline(f, dissect.New(pia), &display{json: a.json, stdout: out, stderr: a.stderr})
	closeExport, err := a.openExport(t, f.write)
	if err != nil {
		return cmp.Or(err, out.close())
	}
	handler := &mitmTimeline{timeline: t}
	air.Wire = handler
	decoder := sniff.NewDecoder(air, handler)
	flush := func() error { return cmp.Or(t.flushExport(), out.flush()) }
	packets := readAhead(reader, flush)
	if in.size == 0 { // Nothing is left waiting in a buffer while a pipe is idle.
		in.beforeRead, packets = impatient(decoder, flush), readInTurn(reader)
	}
	err = t.run(packets, decoder, func() { a.status("") })
	switch failed := cmp.Or(t.flushExport(), closeExport(), out.close(), context.Cause(ctx)); {
	case failed != nil:
		return failed
	case errors.Is(err, pcap.ErrCutOff):
		a.note(fmt.Sprintf("warning: %s: %v", path, err))
	case !errors.Is(err, io.EOF):
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// livePatience is how long a frame from a pipe holds the others up. An advertisement comes ten times a second.
const livePatience = time.Second

// impatient returns next, preceded by giving up on a frame that has waited too long by the clock.
func impatient(decoder *sniff.Decoder, next func() error) func() error {
	waiting, since := 0, time.Now()
	return func() error {
		if number := decoder.Waiting(); number != waiting {
			waiting, since = number, time.Now()
		} else if number != 0 && time.Since(since) >= livePatience {
			decoder.Flush()
		}
		return next()
	}
}
