package saves

import (
	"bytes"
	"encoding/binary"
	"slices"
	"time"

	"airbridge/sunrise"
	"airbridge/sunrise/bap"
	"airbridge/sunrise/objects"
	"airbridge/sunrise/queuez"
)

// handler serves one link to a save.
type handler struct {
	save *save
	link *sunrise.Link
	feed feed
	// repeat sends family 4 once more.
	repeat *time.Timer
	// paired is the one platform id that this link has asked about.
	paired []byte
}

func (h *handler) Handle(m bap.Message) bool {
	var serve func(bap.Message)
	switch m.Service {
	case bap.Call, bap.SecondCall:
		serve = h.call
	case bap.Subscribe:
		serve = h.subscribe
	case bap.Unsubscribe:
		serve = h.unsubscribe
	case bap.Translate:
		serve = h.translate
	default:
		return false
	}
	h.save.mu.Lock()
	defer h.save.mu.Unlock()
	serve(m)
	return true
}

func (h *handler) Detach() {
	h.save.mu.Lock()
	defer h.save.mu.Unlock()
	h.save.handlers = slices.DeleteFunc(h.save.handlers, func(other *handler) bool { return other == h })
	h.forget()
}

func (h *handler) forget() {
	if h.feed = (feed{}); h.repeat != nil {
		h.repeat.Stop()
	}
}

// prepare drafts pushes for the account as it is. If they cannot be made, it logs why and returns nil.
func (h *handler) prepare(work func(*draft)) *draft {
	a, err := h.save.read()
	if err == nil {
		d := h.draft(a, plainViews(a))
		if d.root != a.SOID { // The link is new, or the file was edited by hand.
			d.follow()
		}
		if work(d); d.err == nil {
			return d
		}
		err = d.err
	}
	h.save.report(err)
	return nil
}

func (h *handler) subscribe(m bap.Message) {
	if family, ok := queuez.ParseSubscription(m.Body); !ok {
		h.link.Send(m.Respond(nil))
	} else if d := h.prepare(func(d *draft) { d.subscribe(family) }); d != nil {
		d.send(m.Respond(nil))
	} else {
		h.link.Close(errUnavailable) // The response has no way to say no.
	}
}

func (h *handler) unsubscribe(m bap.Message) {
	switch family, ok := queuez.ParseSubscription(m.Body); {
	case !ok:
	case family.Root != h.feed.root:
		h.feed.Forget(queuez.Family{Type: objects.OverridesFamily, Root: family.Root})
	case h.feed.live(objects.RosterFamily) || h.feed.live(objects.AccountFamily):
		h.forget()
	default:
		for _, kind := range objects.Families {
			h.feed.Forget(h.feed.family(kind))
		}
	}
	h.link.Send(m.Respond(nil))
}

// translate pairs a platform id with the account's SOID.
func (h *handler) translate(m bap.Message) {
	const idType, size = 0x0C, 12
	if len(m.Body) < 4 {
		h.link.Send(m.Respond(nil))
		return
	}
	body := []byte{0, 0, 0xFF, 0xFF}
	if len(m.Body) >= size && binary.BigEndian.Uint16(m.Body) > 0 && m.Body[2] == idType {
		id := m.Body[4:size]
		if h.paired == nil {
			h.paired = slices.Clone(id)
		}
		a, err := h.save.read()
		if h.save.report(err); err == nil && bytes.Equal(id, h.paired) {
			body = binary.BigEndian.AppendUint64(append([]byte{0, 1, idType, 0xFF}, id...), uint64(a.SOID))
		}
	}
	h.link.Send(m.Respond(body))
}
