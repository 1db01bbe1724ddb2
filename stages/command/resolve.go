package command

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/driftline/driftline/runner/stage"
)

// Resolve brings all that the program's arguments name into the key.
func (s *settings) Resolve(site stage.Site) []stage.Problem {
	s.Seeded = site.Seeded
	if err := s.resolveProgram(site); err != nil {
		return []stage.Problem{{Attribute: "run", Summary: "Program not found", Remedy: fmt.Sprintf(
			"There is no executable %q. The first element of run is a program on PATH or the path of one, and each argument is an element of its own.", s.Arguments[0])}}
	}
	for _, argument := range s.Arguments[1:] {
		s.addIfFile(site, argument)
		if _, value, assigns := strings.Cut(argument, "="); assigns {
			s.addIfFile(site, value)
		}
	}

	// Neither the order nor the spelling of files has any meaning.
	for i := range s.Files {
		s.Files[i].Name = path.Clean(filepath.ToSlash(s.Files[i].Name))
	}
	slices.SortFunc(s.Files, func(a, b stage.File) int { return cmp.Compare(a.Name, b.Name) })
	s.Files = slices.CompactFunc(s.Files, func(a, b stage.File) bool { return a.Name == b.Name })
	if len(s.Files) == 0 {
		s.Files = nil
	}
	taken := map[string]bool{}
	for _, file := range s.Files {
		place := placeOf(file)
		if taken[place] || s.isOwn(place) {
			return []stage.Problem{{Attribute: "files", Summary: "Two files in one place", Remedy: fmt.Sprintf(
				"The copy of %q would lie where an input, an output or another file does. Rename one of them.", file.Name)}}
		}
		taken[place] = true
	}
	return nil
}

// placeOf returns where a file's copy lies, from the program's folder.
func placeOf(file stage.File) string {
	if filepath.IsAbs(file.Name) {
		return path.Base(file.Name)
	}
	return file.Name
}

// isOwn says whether a clean path is that of an input or an output.
func (s *settings) isOwn(place string) bool {
	for _, output := range s.Outputs {
		if path.Clean(output) == place {
			return true
		}
	}
	return inInputs(place)
}

func (s *settings) addIfFile(site stage.Site, name string) {
	if name == "" || s.isOwn(path.Clean(name)) {
		return
	}
	file := stage.Pinned(site.File(name))
	if info, err := os.Stat(file.Path()); err != nil || !info.Mode().IsRegular() {
		return
	}
	if filepath.IsAbs(name) {
		s.InPlace = append(s.InPlace, file)
	} else {
		s.Files = append(s.Files, stage.File(file))
	}
}

// resolveProgram pins the executable, since one may need to lie beside its libraries. But a script
// of the project is copied, so that it cannot read neighbours that are not in the key.
func (s *settings) resolveProgram(site stage.Site) error {
	name := s.Arguments[0]
	found, err := s.lookPath(site, name)
	if err != nil {
		return err
	}
	if filepath.Base(name) != name && !filepath.IsAbs(name) && isScript(found) {
		s.Files = append(s.Files, site.File(name))
		return nil
	}
	// The project's own path stays out of the key.
	if relative, err := filepath.Rel(site.Dir, found); err == nil && !filepath.IsAbs(name) && (filepath.IsLocal(relative) || filepath.Base(name) != name) {
		found = filepath.ToSlash(relative)
	}
	s.Program = stage.Pinned(site.File(found))
	return nil
}

func (s *settings) lookPath(site stage.Site, name string) (string, error) {
	at := func(name string) (string, error) { return site.LookPath(stage.Pinned(site.File(name)).Path()) }
	if filepath.Base(name) != name {
		return at(name)
	}
	dirs, own := s.Env["PATH"]
	if !own {
		return site.LookPath(name)
	}
	for _, dir := range filepath.SplitList(dirs) {
		if found, err := at(filepath.Join(dir, name)); err == nil {
			return found, nil
		}
	}
	return "", exec.ErrNotFound
}

func isScript(path string) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var head [2]byte
	_, err = io.ReadFull(file, head[:])
	return err == nil && string(head[:]) == "#!"
}
