package saves

import (
	"errors"
	"time"

	"airbridge/sunrise/account"
	"airbridge/sunrise/bap"
	"airbridge/sunrise/objects"
	"airbridge/sunrise/ws"
)

var errUnavailable = errors.New("the account cannot be read")

// repeatDelay is Sunrise's guess at when the game is ready for family 4.
const repeatDelay = 400 * time.Millisecond

func (h *handler) call(m bap.Message) {
	if len(m.Body) < ws.HeaderSize {
		h.link.Send(m.Respond(nil))
		return
	}
	header, request, err := ws.ParseRequest(m.Body)
	reply := ws.Reply{Header: header, Version: ws.NoVersion}
	var d *draft
	switch _, plain := request.(*ws.Plain); {
	case err != nil:
		reply.Code = ws.Refused
	case header.Opcode == ws.OpSubscribe:
		d = h.subscribeByCall(request.(*ws.Subscribe), &reply)
	case header.Opcode == ws.OpOverrides, header.Opcode == ws.OpSelected:
		h.describe(&reply)
	case !plain, header.Opcode == ws.OpChangeCharacter:
		if d = h.act(request, &reply); header.Opcode == ws.OpBootstrap {
			reply.Version = ws.NoVersion
			h.describe(&reply)
		}
	}
	if d == nil {
		h.link.Send(m.Respond(reply.Encode()))
	} else {
		d.send(m.Respond(reply.Encode()))
	}
}

// describe fills the replies that tell of the account.
func (h *handler) describe(reply *ws.Reply) {
	a, err := h.save.read()
	h.save.report(err)
	switch {
	case err != nil:
		reply.Bare = true
	case reply.Opcode != ws.OpSelected:
		reply.SOID, reply.Overrides = a.SOID, h.save.overrides(a)
	case a.Selected() != nil:
		reply.SOID = a.Selected().SOID
	}
}

// act commits an action, but only once its pushes are known to fit. It returns them, or nil if it refuses.
func (h *handler) act(request ws.Request, reply *ws.Reply) (d *draft) {
	after, err := h.save.update(func(before account.Account) (account.Account, error) {
		after, effect, err := before.Apply(request)
		if err != nil {
			return after, err
		}
		if reply.Opcode == ws.OpChangeCharacter && h.feed.live(objects.RosterFamily) && h.feed.live(objects.AccountFamily) {
			after.Changing = true
		}
		change := objects.Change{Effect: effect, Before: before, Moved: reply.Opcode == ws.OpEquip || reply.Opcode == ws.OpUnequip}
		d = h.draft(after, changeViews(after, change))
		d.lead(reply.Opcode, before.Session != after.Session)
		return after, d.err
	})
	if err != nil {
		h.save.report(err)
		reply.Code = ws.Refused
		return nil
	}
	was, _ := h.feed.Version(h.feed.family(objects.AccountFamily))
	if version, live := d.Version(d.family(objects.AccountFamily)); live && version != was {
		reply.Version = version
	}
	reply.Flag = true
	h.save.tellOthers(h, after)
	return d
}

// subscribeByCall puts a family's first snapshot in the reply, and starts family 4 and the banner if they are not live.
func (h *handler) subscribeByCall(request *ws.Subscribe, reply *ws.Reply) *draft {
	started := false
	d := h.prepare(func(d *draft) {
		first := len(d.pushes)
		if d.subscribe(request.Target()); d.err != nil {
			return
		}
		if first == 0 { // Otherwise it would overtake the pushes before it.
			reply.Snapshot, d.pushes = d.pushes[0], d.pushes[1:]
		}
		if started = request.Root == d.root && !d.live(objects.AccountFamily); started {
			d.subscribe(d.family(objects.AccountFamily))
			if !d.live(objects.BannerFamily) {
				d.subscribe(d.family(objects.BannerFamily))
			}
		}
	})
	if reply.Bare = d == nil; d != nil && started {
		h.repeat = time.AfterFunc(repeatDelay, h.repeatAccount)
	}
	return d
}

// repeatAccount sends version 0 of family 4 again, unless that is no longer the last.
func (h *handler) repeatAccount() {
	h.save.mu.Lock()
	defer h.save.mu.Unlock()
	if version, live := h.feed.Version(h.feed.family(objects.AccountFamily)); !live || version != 0 {
		return
	}
	if d := h.prepare(func(d *draft) {
		d.Forget(d.family(objects.AccountFamily))
		d.subscribe(d.family(objects.AccountFamily))
	}); d != nil {
		d.send()
	}
}
