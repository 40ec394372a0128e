package rooms

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"airbridge/sunrise"
	"airbridge/sunrise/internal/fixture"
	"airbridge/sunrise/store"
)

var sample = Invite{Address: "[2001:db8::1]:30974", Pin: sunrise.Pin{1, 2, 3}, Secret: Secret{4, 5, 6}}

func TestAnInviteSurvivesAMessage(t *testing.T) {
	text := sample.Reveal()
	for _, typed := range []string{text, " " + text + "\r\n", "<" + text + ">", "“" + text + "”.", text[:60] + "\n" + text[60:], strings.Replace(text, ":30974", "", 1) + "/"} {
		if got, err := ParseInvite(typed); got != sample {
			t.Errorf("%q: %v", typed, err)
		}
	}
	if logged := fmt.Sprintf("%v %+v", sample, &sample); strings.Contains(logged, text[len(text)-20:]) || strings.Contains(logged, "4 5 6") {
		t.Error(logged)
	}
}

func TestAMistypedInviteIsRefusedAndNotQuoted(t *testing.T) {
	text := sample.Reveal()
	for at := strings.LastIndex(text, "/") + 1; at < len(text); at++ {
		for _, typed := range []string{text[:at], text[:at] + text[at+1:], text[:at] + string("ab"[min(1, strings.Count(text[at:at+1], "a"))]) + text[at+1:]} {
			if _, err := ParseInvite(typed); !errors.Is(err, ErrBadInvite) || strings.Contains(err.Error(), "aaaa") {
				t.Errorf("%q: %v", typed, err)
			}
		}
	}
}

func FuzzInvite(f *testing.F) {
	f.Add(sample.Reveal())
	f.Fuzz(func(t *testing.T, text string) {
		if invite, err := ParseInvite(text); err == nil && invite.Remote().Address == "" {
			t.Errorf("%q has no server", text)
		}
	})
}

func open(t *testing.T, path string) *Server {
	db, err := OpenStore(path)
	fixture.Check(t, err)
	t.Cleanup(func() { _ = db.Close() }) // A test may have closed it.
	return NewServer(nil, nil, db, sunrise.Config{})
}

// TestRoomsAreTheirOwners holds the service to a model, across restarts.
func TestRoomsAreTheirOwners(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rooms")
	s, model, withdrawn := open(t, path), map[[2]string]Secret{}, []Secret{}
	rapid.Check(t, func(r *rapid.T) {
		key := [2]string{rapid.SampledFrom([]string{"ann", "bob"}).Draw(r, "owner"), rapid.SampledFrom([]string{"a", "b"}).Draw(r, "room")}
		verb, secret := rapid.SampledFrom([]Verb{Create, Reinvite, Close}).Draw(r, "verb"), NewSecret()
		old, existed := model[key]
		_, err := s.Obey(key[0], Order{verb, store.Name(key[1]), secret.Lock()})
		if (err == nil) != (existed != (verb == Create)) {
			r.Fatalf("%s of %v: %v", verb, key, err)
		}
		if err == nil {
			if model[key], withdrawn = secret, append(withdrawn, old); verb == Close {
				delete(model, key)
			}
		}
	})
	fixture.Check(t, s.Service.config.Store.Close())
	s = open(t, path)
	file, err := os.ReadFile(path)
	fixture.Check(t, err)
	for key, secret := range model {
		if _, err := s.Admit(secret.credential()); err != nil || bytes.Contains(file, secret[:]) || bytes.Contains(file, []byte(secret.credential())) {
			t.Errorf("%v: %v", key, err)
		}
	}
	for _, secret := range withdrawn {
		if _, err := s.Admit(secret.credential()); !errors.Is(err, sunrise.ErrDenied) {
			t.Error(err)
		}
	}
}

func TestARoomsNameIsChecked(t *testing.T) {
	s := open(t, filepath.Join(t.TempDir(), "rooms"))
	if _, err := s.Obey("bob", Order{Create, "../a", Lock{}}); !errors.Is(err, store.ErrBadName) {
		t.Error(err)
	}
}

func TestHealthFollowsTheDatabase(t *testing.T) {
	s := open(t, filepath.Join(t.TempDir(), "rooms"))
	get := func(path string) string {
		response := httptest.NewRecorder()
		s.Monitor().ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
		return fmt.Sprint(response.Code, " ", response.Body)
	}
	if health, metrics := get("/healthz"), get("/metrics"); health != "200 ok\n" || !strings.Contains(metrics, "# TYPE airbridge_sites gauge\nairbridge_sites 0\n") {
		t.Error(health, metrics)
	}
	if fixture.Check(t, s.Service.config.Store.Close()); !strings.HasPrefix(get("/healthz"), "503") {
		t.Error(get("/healthz"))
	}
}
