package tunnel

import (
	"crypto/rand"
	"testing"

	"airbridge/sunrise/rooms"
)

// The server hands out the sites' keys, and could hand out its own. It lacks the invite's.
func TestAHandshakeNeedsTheInviteAndTheSitesOwnKey(t *testing.T) {
	site := func(secret byte) *Tunnel {
		keys, err := suite.GenerateKeypair(rand.Reader)
		if err != nil {
			t.Fatal(err)
		}
		return &Tunnel{keys: keys, id: rooms.Key(keys.Public).ID(), invite: rooms.Invite{Secret: rooms.Secret{secret}}}
	}
	meet := func(a, b *Tunnel) bool {
		if !a.begins(b.id) {
			a, b = b, a
		}
		greeting, _, _, err := a.newState(rooms.Key(b.keys.Public)).WriteMessage(nil, nil)
		if err == nil {
			_, _, _, err = b.newState(rooms.Key(a.keys.Public)).ReadMessage(nil, greeting)
		}
		return err == nil
	}
	impostor := site(1)
	impostor.keys.Private = site(1).keys.Private
	if !meet(site(1), site(1)) || meet(site(1), site(2)) || meet(site(1), impostor) {
		t.Error("the wrong sites meet")
	}
}
