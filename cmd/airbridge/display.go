package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/term"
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
	// stop, if set, ends the command. It is called when nobody reads any more.
	stop context.CancelFunc

	mu sync.Mutex
	// writeErr is the first failure to write a result.
	writeErr error
	// statusLines counts those of the status, on the last of which the cursor stands.
	statusLines int
	line        []byte
}

// selfEncoding is an event that comes so often that it writes its own JSON fields.
type selfEncoding interface{ appendFields(b []byte) []byte }

// moment is when in a capture something happened.
type moment struct {
	frame       int
	time, start time.Time
}

func (d *display) show(e event) { d.showAt(nil, e) }

// showAt writes an event, with its moment unless that is nil.
func (d *display) showAt(at *moment, e event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.json {
		d.line = appendJSON(d.line[:0], at, e)
	} else {
		d.line = appendText(d.line[:0], at, e)
	}
	d.writeLocked(d.stdout, d.line)
}

func appendText(b []byte, at *moment, e event) []byte {
	const spaces, timeWidth = "                        ", 9
	var margin []byte
	if at != nil {
		var digits, padded [len(spaces)]byte
		seconds := strconv.AppendFloat(digits[:0], at.time.Sub(at.start).Seconds(), 'f', 3, 64)
		margin = append(append(append(padded[:0], spaces[:max(timeWidth-len(seconds), 0)]...), seconds...), "  "...)
	}
	add := func(line string) {
		if line != "" {
			b = append(append(append(b, margin...), printable(line)...), '\n')
			copy(margin, spaces)
		}
	}
	add(e.text())
	if detailed, ok := e.(interface{ details() []string }); ok {
		for _, line := range detailed.details() {
			add(line)
		}
	}
	return b
}

func appendJSON(b []byte, at *moment, e event) []byte {
	b = append(append(append(b, `{"type":"`...), e.kind()...), `",`...)
	if at != nil {
		b = strconv.AppendInt(append(b, `"frame":`...), int64(at.frame), 10)
		b = append(at.time.UTC().AppendFormat(append(b, `,"time":"`...), time.RFC3339Nano), `",`...)
	}
	if fast, ok := e.(selfEncoding); ok {
		return append(fast.appendFields(b), "}\n"...)
	}
	return append(append(b, appendValue(nil, e)[1:]...), '\n')
}

// appendValue adds a value to b as JSON that is safe for a terminal.
func appendValue[T any](b []byte, value T) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err) // Events are plain structs.
	}
	return append(b, escapeControls(strings.TrimSpace(text.String()), func(r rune) string { return fmt.Sprintf(`\u%04x`, r) })...)
}

// note writes a line of progress, or a warning.
func (d *display) note(line string) { d.write(d.stderr, printable(line)) }

// tell writes an event that is progress to a person, and a result to a program.
func (d *display) tell(e event) {
	if d.json {
		d.show(e)
	} else {
		d.note(e.text())
	}
}

func (d *display) table(rows [][]string) {
	for _, line := range tabulate(rows) {
		d.write(d.stdout, line)
	}
}

// tabulate returns rows in columns as wide as their widest cells.
func tabulate(rows [][]string) (lines []string) {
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
		lines = append(lines, strings.TrimRight(line.String(), " "))
	}
	return lines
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
	d.writeLocked(w, []byte(line+"\n"))
}

func (d *display) writeLocked(w io.Writer, b []byte) {
	if d.statusLines > 0 && (w == d.stderr || isTerminal(w)) {
		_, _ = io.WriteString(d.stderr, eraseLine+strings.Repeat(lineUp+eraseLine, d.statusLines-1)) // Progress that cannot be shown is no loss.
		d.statusLines = 0
	}
	_, err := w.Write(b)
	if w == d.stdout && d.writeErr == nil {
		d.writeErr = err
	}
	if err != nil && d.stop != nil && isReaderGone(err) {
		d.stop()
	}
}

const eraseLine, lineUp = "\r\x1b[K", "\x1b[A"

// status keeps some lines up to date, if standard error is a terminal. An empty one takes them away.
func (d *display) status(lines ...string) {
	file, ok := d.stderr.(*os.File)
	if !ok {
		return
	}
	room, height, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return
	}
	// A line that wraps or scrolls away cannot be erased.
	lines = slices.Clone(lines[:min(len(lines), cmp.Or(height, len(lines)))])
	for i, line := range lines {
		for line = printable(line); room > 0 && columns(line) >= room; {
			line = string([]rune(line)[:utf8.RuneCountInString(line)-1])
		}
		lines[i] = line
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.writeLocked(d.stderr, []byte(strings.Join(lines, "\n"))); lines[0] != "" {
		d.statusLines = len(lines)
	}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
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

// aside returns a display whose results go to standard error, for when standard output carries a capture.
func (d *display) aside() *display {
	return &display{json: d.json, stdout: noteWriter{d}, stderr: d.stderr}
}

type noteWriter struct{ *display }

func (w noteWriter) Write(b []byte) (int, error) {
	for line := range strings.Lines(string(b)) {
		w.note(strings.TrimSuffix(line, "\n"))
	}
	return len(b), nil
}
