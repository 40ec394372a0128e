package main

import (
	"cmp"
	"fmt"
	"sync"

	"airbridge/bridge/ryuldn"
	"airbridge/ldn"
	"airbridge/ldn/titles"
)

// maxLearned is the most games that one run adds to the title file.
const maxLearned = 16

// learner saves what emulators tell of games that the title table has no passphrase for.
type learner struct {
	app  *app
	game *gameFlags

	mu      sync.Mutex
	learned map[ldn.CommunicationID]bool
	// protocols are those that chosen games have been heard to use on the air. An emulator does not tell.
	protocols map[ldn.CommunicationID]ldn.Protocol
}

func (a *app) newLearner(game *gameFlags) *learner {
	return &learner{app: a, game: game, learned: map[ldn.CommunicationID]bool{}, protocols: map[ldn.CommunicationID]ldn.Protocol{}}
}

// protocol records a game's protocol unless that is zero, and returns the one recorded.
func (l *learner) protocol(id ldn.CommunicationID, heard ldn.Protocol) ldn.Protocol {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.protocols[id] = cmp.Or(heard, l.protocols[id])
	return l.protocols[id]
}

func (l *learner) learn(g ryuldn.Game) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if known, _ := l.game.table.ByID(g.ID); known.Passphrase != nil || l.learned[g.ID] || len(l.learned) >= maxLearned {
		return
	}
	l.learned[g.ID] = true
	title, err := titles.SavePassphrase(l.game.file, g.ID, g.Passphrase, l.protocols[g.ID])
	if err != nil {
		l.app.note(fmt.Sprintf("warning: the passphrase of %s, %x in hexadecimal, was not saved: %v", g.ID, g.Passphrase, err))
		return
	}
	l.app.tell(titleSavedEvent{title.Key, g.ID, cmp.Or(l.game.file, titles.UserFile())})
}

// titleSavedEvent says that a game's passphrase is now in the user's title file.
type titleSavedEvent struct {
	Title         string              `json:"title"`
	Communication ldn.CommunicationID `json:"local_communication_id"`
	File          string              `json:"file"`
}

func (titleSavedEvent) kind() string { return "title_saved" }

func (e titleSavedEvent) text() string {
	return fmt.Sprintf("learned the passphrase of %s from the emulator, and saved it as the title %s in %s", e.Communication, e.Title, e.File)
}
