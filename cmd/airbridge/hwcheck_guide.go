package main

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"airbridge/radio"
)

type verdictWord string

const (
	// What should work passes or fails. An open question is answered, which is no failure either way.
	checkPassed, checkFailed verdictWord = "passed", "failed"
	answerYes, answerNo      verdictWord = "yes", "no"
	checkMeasured            verdictWord = "measured"
	checkUnclear             verdictWord = "inconclusive"
	checkSkipped             verdictWord = "skipped"
)

// outcome is what a step found.
type outcome struct {
	Check    string      `json:"check"`
	Question string      `json:"question"`
	Result   verdictWord `json:"result"`
	Detail   string      `json:"detail"`
	Fix      string      `json:"fix,omitempty"`
}

func found(result verdictWord, format string, args ...any) outcome {
	return outcome{Result: result, Detail: fmt.Sprintf(format, args...)}
}

func foundFault(result verdictWord, err error) outcome {
	return outcome{Result: result, Detail: err.Error(), Fix: remedyFor(err).fix}
}

func (outcome) kind() string        { return "outcome" }
func (o outcome) text() string      { return fmt.Sprintf("%s: %s: %s", o.Check, o.Result, o.Detail) }
func (o outcome) details() []string { return fixLines(o.Fix) }

// testedCard says in the report which card was used.
type testedCard struct {
	Name     string         `json:"card"`
	Driver   string         `json:"driver"`
	Strategy radio.Strategy `json:"strategy"`
}

func (testedCard) kind() string { return "tested_card" }
func (testedCard) text() string { return "" }

// promptEvent waits for a line on standard input.
type promptEvent struct {
	Check  string `json:"check"`
	Prompt string `json:"prompt"`
}

func (promptEvent) kind() string   { return "prompt" }
func (e promptEvent) text() string { return "> " + e.Prompt }

// guide leads a user through steps, and reports them.
type guide struct {
	app    *app
	report *display
	redact func(string) string
	// lines is closed at the end of the input, after which everything is skipped.
	lines   chan string
	current string
	failed  bool
}

func newGuide(ctx context.Context, a *app, report *display, redact func(string) string) *guide {
	g := &guide{app: a, report: report, redact: redact, lines: make(chan string)}
	go func() {
		defer close(g.lines)
		for typed := bufio.NewScanner(a.stdin); typed.Scan(); {
			select {
			case g.lines <- strings.ToLower(strings.TrimSpace(typed.Text())):
			case <-ctx.Done():
				return
			}
		}
	}()
	return g
}

// prompt asks until the answer is one that accepts takes, and reports whether that is other than to skip.
func (g *guide) prompt(ctx context.Context, text string, accepts func(string) bool) (string, bool) {
	for {
		g.app.tell(promptEvent{g.current, text})
		select {
		case <-ctx.Done():
			return "", false
		case line, open := <-g.lines:
			if skip := !open || line == "s" || line == "skip"; skip || accepts(line) {
				return line, !skip
			}
		}
	}
}

func (g *guide) ask(ctx context.Context, question string) verdictWord {
	words := map[string]verdictWord{"y": answerYes, "yes": answerYes, "n": answerNo, "no": answerNo}
	if line, answered := g.prompt(ctx, question+" [y, n, or s to skip]", func(line string) bool { return words[line] != "" }); answered {
		return words[line]
	}
	return checkSkipped
}

func (g *guide) isReady(ctx context.Context, s step) bool {
	if s.instruction == "" {
		return true
	}
	_, ready := g.prompt(ctx, s.instruction+" [Enter, or s to skip]", func(line string) bool { return line == "" || line == "y" })
	return ready
}

// walk takes steps until ctx ends. Each is reported at once, so that an interruption loses none.
func (g *guide) walk(ctx context.Context, steps []step) {
	for _, s := range steps {
		if g.current = s.name; ctx.Err() != nil {
			return
		}
		g.app.note("")
		g.app.note(s.question)
		o := found(checkSkipped, "by the user")
		if g.isReady(ctx, s) {
			o = s.try(ctx)
		}
		if ctx.Err() != nil {
			return
		}
		o.Check, o.Question, o.Detail = s.name, s.question, g.redact(o.Detail)
		g.failed = g.failed || o.Result == checkFailed
		g.app.show(o)
		g.report.show(o)
	}
}
