package saves_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"airbridge/radio/testvec"
	"airbridge/sunrise/bap"
	"airbridge/sunrise/internal/fixture"
	"airbridge/sunrise/objects"
	"airbridge/sunrise/queuez"
	"airbridge/sunrise/ws"
)

// gist is what a server's message says that does not depend on the account's items, or on the time. It decodes every object.
func gist(m bap.Message) (string, error) {
	text, notification := fmt.Sprint(m.Service, ":"), m.Body
	switch m.Service {
	case bap.Notification:
	case bap.Call + 1:
		reply, err := ws.ParseReply(m.Body)
		if text, notification = fmt.Sprintln(text, reply.Header, reply.Code, reply.Version, reply.SOID), reply.Snapshot; notification == nil {
			return text, err
		}
	default:
		return fmt.Sprintf("%s %x", text, m.Body), nil
	}
	updates, err := queuez.Parse(notification)
	for _, u := range updates {
		text += fmt.Sprintln(u.Family, u.Version, u.Full)
		for _, o := range u.Objects {
			if _, err := objects.Decode(o, nil); err != nil {
				return "", err
			}
			if o.ID != objects.ItemID {
				text += fmt.Sprintln(o.Ref, o.Encoding)
			}
		}
	}
	return text, err
}

// TestTranscriptVectors plays each transcript's client to our server. Package bap runs the file's other kinds.
func TestTranscriptVectors(t *testing.T) {
	fixture.Each(t, "link.json", func(t *testing.T, _ string, v struct {
		Frames []struct {
			From    string
			Type    bap.FrameType
			Service bap.Service
			Body    testvec.Hex
		}
	}) {
		if v.Frames == nil {
			return
		}
		inLab(t, fixture.New(t), func(l *lab) {
			var want, got []string
			c, err := l.remote("").Dial(context.Background(), func(m bap.Message) error {
				text, err := gist(m)
				got = append(got, text)
				return err
			})
			fixture.Check(t, err)
			defer c.Close()
			got = nil
			for _, f := range v.Frames {
				if f.Type == bap.Encrypted && f.From == "client" {
					_, err = c.Request(context.Background(), f.Service, f.Body)
				} else if f.Type == bap.Encrypted {
					var text string
					text, err = gist(bap.Message{Service: f.Service, Body: f.Body})
					want = append(want, text)
				}
				fixture.Check(t, err)
			}
			fixture.Check(t, c.Sync(context.Background()))
			if diff := cmp.Diff(append(want, "251: "), got); diff != "" {
				t.Error(diff)
			}
		})
	})
}
