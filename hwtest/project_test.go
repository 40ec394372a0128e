package hwtest

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"airbridge/radio/testvec"
)

// folders are the top-level ones, in layers. Each may import only itself and those after it.
var folders = []string{"hwtest", "cmd", "bridge", "sunrise", "pia", "ldn", "radio"}

func layerOf(path string) int {
	top, _, _ := strings.Cut(path, "/")
	return slices.Index(folders, top)
}

func TestImportsRunDownTheLayers(t *testing.T) {
	imports := 0
	err := fs.WalkDir(os.DirFS(testvec.Root()), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(testvec.Root(), path), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		if layerOf(path) < 0 {
			t.Errorf("%s is in no layer", path)
		}
		for _, spec := range file.Imports {
			if imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "airbridge/"); ours {
				if imports++; layerOf(imported) < layerOf(path) {
					t.Errorf("%s imports %s", path, imported)
				}
			}
		}
		return nil
	})
	if err != nil || imports == 0 {
		t.Errorf("%d imports: %v", imports, err)
	}
}

// TestAnotherModuleCanFollowTheDocs runs the program of docs/library.md in a module of its own.
func TestAnotherModuleCanFollowTheDocs(t *testing.T) {
	read := func(name string) string { return string(testvec.Read(t, filepath.Join(testvec.Root(), name))) }
	example := regexp.MustCompile("(?s)```go\n(package main.*?)```.*?```text\n(.*?)```").FindStringSubmatch(read("docs/library.md"))
	if example == nil {
		t.Fatal("docs/library.md has no program with its output")
	}
	// Our own requirements stand in for go mod tidy, which would use the network.
	module := strings.Replace(read("go.mod"), "module airbridge", "module example", 1) +
		"require airbridge v0.0.0\nreplace airbridge => \"" + filepath.ToSlash(testvec.Root()) + "\"\n"
	dir := t.TempDir()
	for name, text := range map[string]string{"main.go": example[1], "go.mod": module, "go.sum": read("go.sum")} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	run := exec.CommandContext(t.Context(), "go", "run", ".")
	run.Dir = dir
	if out, err := run.CombinedOutput(); err != nil || !strings.HasSuffix(string(out), example[2]) {
		t.Errorf("%v:\n%s", err, out)
	}
}
