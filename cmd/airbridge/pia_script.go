package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"airbridge/pia"
	"airbridge/pia/message"
)

// maxLine has room for the longest block, in hexadecimal.
const maxLine = 4 << 20

var errLongLine = fmt.Errorf("the line is longer than %d bytes", maxLine)

// script is the lines of standard input. It reads one only when a session asks for it.
type script struct {
	reader *bufio.Reader
	number int
	// next has the line that is being read, if one is.
	next  chan scriptLine
	ended bool
}

type scriptLine struct {
	text []byte
	err  error
}

func newScript(in io.Reader) *script {
	return &script{reader: bufio.NewReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))}
}

// read returns the next line. If ctx ends first, the line is kept for the next call.
func (s *script) read(ctx context.Context) ([]byte, error) {
	if s.next == nil {
		s.next = make(chan scriptLine, 1)
		go func(next chan<- scriptLine) { next <- readLine(s.reader) }(s.next)
	}
	select {
	case line := <-s.next:
		s.next = nil
		s.number++
		return line.text, line.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func readLine(r *bufio.Reader) (line scriptLine) {
	for {
		part, more, err := r.ReadLine()
		if len(line.text)+len(part) > maxLine {
			line = scriptLine{err: errLongLine}
		} else if line.err == nil {
			line.text = append(line.text, part...)
		}
		if !more {
			if line.err == nil && len(line.text) == 0 {
				line.err = err
			}
			return line
		}
	}
}

// protocolJSON is a protocol's name or number.
type protocolJSON message.Protocol

func (p *protocolJSON) UnmarshalJSON(b []byte) error {
	var number uint8
	if err := json.Unmarshal(b, (*string)(p)); err == nil {
		return nil
	} else if json.Unmarshal(b, &number) != nil {
		return errors.New("a protocol is a name, or a number up to 255")
	}
	*p = protocolJSON(fmt.Sprint(number))
	return nil
}

// order is a line of a script.
type order struct {
	Type     string       `json:"type"`
	Station  *pia.Index   `json:"station"`
	To       *pia.Index   `json:"to"`
	From     *pia.Index   `json:"from"`
	Protocol protocolJSON `json:"protocol"`
	Port     uint8        `json:"port"`
	Transfer uint8        `json:"transfer"`
	Payload  *hexBytes    `json:"payload"`
	Compress bool         `json:"compress"`
	Capacity int          `json:"capacity"`
	Stations int          `json:"stations"`
}

func parseOrder(line []byte) (o order, err error) {
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&o)
	switch wrong, _ := errors.AsType[*json.UnmarshalTypeError](err); {
	case wrong != nil && wrong.Field != "":
		return o, fmt.Errorf("%q cannot be this %s", wrong.Field, wrong.Value)
	case errors.Is(err, errNotHex):
		return o, fmt.Errorf(`"payload": %w`, err)
	case err != nil:
		return o, fmt.Errorf("the line is not an order: %s", strings.TrimPrefix(err.Error(), "json: "))
	case int(decoder.InputOffset()) < len(bytes.TrimRight(line, " \t\r")):
		return o, errors.New("the line goes on after its object")
	}
	for _, key := range []struct {
		name          string
		given, wanted bool
	}{
		{"payload", o.Payload != nil, o.Type == "send" || o.Type == "game_data"}, {"station", o.Station != nil, o.Type == "kick"},
		{"from", o.From != nil, o.Type == "expect"}, {"to", o.To != nil, o.To != nil && o.Type == "send"},
	} {
		if key.wanted && !key.given {
			return o, fmt.Errorf("%q needs a %q", o.Type, key.name)
		} else if key.given && !key.wanted {
			return o, fmt.Errorf("no order of type %q has a %q; docs/pia.md lists them", o.Type, key.name)
		}
	}
	return o, nil
}

// obey carries out a script's orders, one after another, until ctx or the script ends. The session goes on after that.
func (a *app) obey(ctx context.Context, s *script, session *pia.Session, leave func()) {
	for !s.ended && ctx.Err() == nil {
		line, err := s.read(ctx)
		answer := answerEvent{Line: s.number}
		switch {
		case ctx.Err() != nil && errors.Is(err, context.Cause(ctx)):
			return
		case err != nil && !errors.Is(err, errLongLine):
			if s.ended, answer.answer, answer.Line = true, "input_ended", s.number-1; errors.Is(err, io.EOF) {
				err = nil
			}
		case err == nil && len(bytes.TrimSpace(line)) > 0:
			var o order
			if o, err = parseOrder(line); err == nil {
				err = o.carryOut(ctx, session, leave, &answer)
			}
		}
		if errors.Is(err, context.Canceled) {
			err = cmp.Or(session.Err(), errLeft)
		}
		if err != nil {
			answer.Error = err.Error()
			if !s.ended {
				answer.answer = "error"
			}
		}
		if answer.answer != "" {
			a.show(answer)
		}
	}
}

func (o *order) carryOut(ctx context.Context, session *pia.Session, leave func(), answer *answerEvent) error {
	switch o.Type {
	case "send":
		return session.Send(ctx, pia.Message{
			Station: *cmp.Or(o.To, new(pia.Everyone)), Protocol: cmp.Or(message.Protocol(o.Protocol), message.Reliable),
			Port: o.Port, Transfer: o.Transfer, Payload: *o.Payload, Compress: o.Compress,
		})
	case "expect":
		return session.Expect(ctx, *o.From, o.Port, o.Transfer, o.Capacity)
	case "wait":
		if o.Stations < 1 || o.Stations > pia.MaxStations {
			return fmt.Errorf(`"stations" must be 1 to %d`, pia.MaxStations)
		}
		return session.Await(ctx, o.Stations)
	case "flush":
		answer.answer = "flushed"
		return session.Flush(ctx)
	case "stations":
		answer.answer = "stations"
		for _, s := range session.Stations() {
			answer.Stations = append(answer.Stations, newStationJSON(s))
		}
		if clock, known := session.Clock(); known {
			answer.Clock = new(clock.Milliseconds())
		}
	case "game_data":
		return session.SetGameData(*o.Payload)
	case "kick":
		return session.Kick(*o.Station)
	case "leave":
		leave()
	default:
		return fmt.Errorf("there is no order of type %q; docs/pia.md lists them", o.Type)
	}
	return nil
}
