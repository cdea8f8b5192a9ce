package logfile

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Source is the files of one trace, oldest first.
type Source struct {
	Name  string
	Paths []string
}

const dateStamp = `(?:19|20)\d\d-?[01]\d-?[0-3]\d(?:[-_T]?\d\d(?:[-_.:]?\d+)*)?`

var (
	compressed = regexp.MustCompile(`(?i)\.(gz|zstd?)$`)
	// Each has three groups: the name before the date, the date, and the name after it.
	dated = []*regexp.Regexp{
		regexp.MustCompile(`^(.+?)-(\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d\.\d{3})(?:-[a-z]+)?(\.[^.]+)?$`), // Caddy
		regexp.MustCompile(`^(.+?)[-._](` + dateStamp + `)(\.log)?$`),                               // logrotate's dateext
		regexp.MustCompile(`^(.+?)\.(\d{10})()$`),                                                   // rotatelogs
	}
	numbered = regexp.MustCompile(`^(.+)\.(\d{1,4})$`)
)

// Dated files are older than numbered ones, and those older than the live log.
const (
	datedFile = iota
	numberedFile
	liveFile
)

type rotation struct {
	kind   int
	date   string // digits only
	number int
}

type rotatedFile struct {
	path string
	log  string // the path of the live log
	rotation
}

func parseRotation(path string) rotatedFile {
	dir, name := filepath.Dir(path), compressed.ReplaceAllString(filepath.Base(path), "")
	for _, pattern := range dated {
		if m := pattern.FindStringSubmatch(name); m != nil {
			return rotatedFile{path, filepath.Join(dir, m[1]+m[3]), rotation{kind: datedFile, date: strings.Map(keepDigit, m[2])}}
		}
	}
	if m := numbered.FindStringSubmatch(name); m != nil {
		number, _ := strconv.Atoi(m[2]) // at most four digits
		return rotatedFile{path, filepath.Join(dir, m[1]), rotation{kind: numberedFile, number: number}}
	}
	return rotatedFile{path, filepath.Join(dir, name), rotation{kind: liveFile}}
}

// Group makes one source of the rotated files of each log, and one of every other file.
func Group(paths []string) []Source {
	var groups [][]rotatedFile
	latest := map[string]int{} // the last group of each log
	for _, path := range paths {
		file := parseRotation(path)
		i, ok := latest[file.log]
		// A copy, such as a.csv.gz beside a.csv, would count every request twice.
		if !ok || slices.ContainsFunc(groups[i], func(f rotatedFile) bool { return f.rotation == file.rotation }) {
			i, groups = len(groups), append(groups, nil)
			latest[file.log] = i
		}
		groups[i] = append(groups[i], file)
	}
	sources := make([]Source, len(groups))
	uses := map[string]int{}
	for i, files := range groups {
		sources[i] = newSource(files)
		uses[sources[i].Name]++
	}
	for i, source := range sources {
		if uses[source.Name] > 1 {
			sources[i].Name = source.Paths[len(source.Paths)-1]
		}
	}
	return sources
}

// Merge makes one source of all paths, in the order of Group, named after the first.
func Merge(paths []string) Source {
	merged := Source{Name: traceName(parseRotation(paths[0]).log)}
	for _, source := range Group(paths) {
		merged.Paths = append(merged.Paths, source.Paths...)
	}
	return merged
}

func newSource(files []rotatedFile) Source {
	if len(files) == 1 {
		return Source{traceName(files[0].path), []string{files[0].path}}
	}
	slices.SortFunc(files, func(a, b rotatedFile) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.date, b.date), cmp.Compare(b.number, a.number))
	})
	source := Source{Name: traceName(files[0].log)}
	for _, file := range files {
		source.Paths = append(source.Paths, file.path)
	}
	return source
}

func traceName(path string) string {
	if path == Stdin {
		return "stdin"
	}
	name, _, _ := strings.Cut(filepath.Base(path), ".")
	return cmp.Or(name, filepath.Base(path))
}
