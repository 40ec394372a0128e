package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// event is a result. Its fields are its JSON.
type event interface {
	// kind is the JSON's "type".
	kind() string
	// text is the line for a person, or empty if there is none.
	text() string
}

// display writes results to standard output, and progress and warnings to standard error.
type display struct {
	json           bool
	stdout, stderr io.Writer

	mu sync.Mutex
	// writeErr is the first failure to write a result.
	writeErr error
}

func (d *display) show(e event) {
	if !d.json {
		if text := e.text(); text != "" {
			d.write(d.stdout, printable(text))
		}
		return
	}
	var fields bytes.Buffer
	encoder := json.NewEncoder(&fields)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(e); err != nil {
		panic(err) // Events are plain structs.
	}
	line := `{"type":"` + e.kind() + `",` + strings.TrimSpace(fields.String()[1:])
	d.write(d.stdout, escapeControls(line, func(r rune) string { return fmt.Sprintf(`\u%04x`, r) }))
}

// note writes a line of progress, or a warning.
func (d *display) note(line string) { d.write(d.stderr, printable(line)) }

// table writes rows in columns as wide as their widest cells.
func (d *display) table(rows [][]string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i := range row {
			row[i] = printable(row[i])
			widths[i] = max(widths[i], columns(row[i]))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-columns(cell)+2))
		}
		d.write(d.stdout, strings.TrimRight(line.String(), " "))
	}
}

// columns returns how much room a text takes in a terminal. Players' names are often Japanese.
func columns(text string) (count int) {
	for _, r := range text {
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			count++
		}
		count++
	}
	return count
}

func (d *display) write(w io.Writer, line string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, err := io.WriteString(w, line+"\n"); w == d.stdout && d.writeErr == nil {
		d.writeErr = err
	}
}

// logger returns a logger whose records go to standard error, their values quoted.
func (d *display) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(noteWriter{d}, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return a
	}}))
}

type noteWriter struct{ *display }

func (w noteWriter) Write(b []byte) (int, error) {
	w.note(strings.TrimSpace(string(b)))
	return len(b), nil
}

// printable makes text that may have come from the air safe for a terminal.
func printable(text string) string {
	return escapeControls(strings.ToValidUTF8(text, string(utf8.RuneError)), func(r rune) string {
		return strings.Trim(strconv.QuoteRuneToASCII(r), "'")
	})
}

// escapeControls replaces the characters that move a cursor, start an escape sequence or reverse a line.
func escapeControls(text string, escape func(rune) string) string {
	isControl := func(r rune) bool {
		return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
	}
	if !strings.ContainsFunc(text, isControl) {
		return text
	}
	var safe strings.Builder
	for _, r := range text {
		if isControl(r) {
			safe.WriteString(escape(r))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}
