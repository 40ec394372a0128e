package main

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// printable makes text that may have come from the air safe for a terminal.
func printable(text string) string {
	if !slices.ContainsFunc([]byte(text), isNotPlain) {
		return text
	}
	return escapeControls(strings.ToValidUTF8(text, string(utf8.RuneError)), func(r rune) string {
		return strings.Trim(strconv.QuoteRuneToASCII(r), "'")
	})
}

func isNotPlain(c byte) bool { return c < ' ' || c > '~' }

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
