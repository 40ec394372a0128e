// Bench times airbridge beside its peers and the machine's limits, and fails if a goal is missed.
// The lab starts it in a network namespace of its own, from the project's root: bench FOLDER [NAME...]
// The folder has the programs in bin, and takes the files.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
)

var benchmarks = map[string]func(*bench, context.Context) error{
	"bridge":  (*bench).bridge,
	"decode":  (*bench).decode,
	"pia":     (*bench).pia,
	"radio":   (*bench).radio,
	"rooms":   (*bench).rooms,
	"startup": (*bench).startup,
	"sunrise": (*bench).sunrise,
}

type bench struct {
	work string
	// children are the programs that are running.
	children sync.WaitGroup
	missed   []error
}

func (b *bench) path(parts ...string) string {
	return filepath.Join(append([]string{b.work}, parts...)...)
}

func main() {
	log.SetFlags(0)
	log.SetOutput(os.Stdout)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := (&bench{work: os.Args[1]}).run(ctx, os.Args[2:])
	if stop(); err != nil {
		log.Fatal(err)
	}
}

// run runs some benchmarks, or else all.
func (b *bench) run(ctx context.Context, names []string) error {
	all := slices.Sorted(maps.Keys(benchmarks))
	if len(names) == 0 {
		names = all
	}
	for _, name := range names {
		if benchmarks[name] == nil {
			return fmt.Errorf("no benchmark %q; there are %s", name, strings.Join(all, ", "))
		}
		ctx, stop := context.WithCancel(ctx)
		if err := benchmarks[name](b, ctx); err != nil {
			b.missed = append(b.missed, fmt.Errorf("%s: %w", name, err))
		}
		stop()
		b.children.Wait()
	}
	return errors.Join(b.missed...)
}
