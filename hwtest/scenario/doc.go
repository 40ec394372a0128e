// Package scenario holds the tests that run inside the lab's guest, against the built binary and real nl80211.
// They are built with the tag "guest"; run them with hwtest/run.
package scenario
