// Package folder makes the disk tier's calls to the file system. Any of them may hang.
//
// It touches only names of its own making, and changes files through a handle of the folder, so
// that whatever takes the folder's place is left alone.
package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/hotset/hotset/cache/disk/internal/format"
)

const (
	lockName    = "hotset.lock"
	journalName = "hotset.journal"
	nextJournal = "hotset.journal.new"
	probeName   = "hotset.probe"
	draftsName  = "hotset.drafts"

	fileMode   = 0o600
	folderMode = 0o700
)

// The ways in which a folder is not ours to use.
var (
	ErrLocked   = errors.New("another cache is using it, and each needs a folder of its own")
	ErrVanished = errors.New("the folder has vanished")
)

// Op is a kind of call.
type Op int

// The kinds of call.
const (
	Read Op = iota
	Write
	Remove
	List
	Sweep
)

// Fault runs before each call, and fails or delays it. Tests stand in for a bad disk with it.
type Fault func(Op) error

func (f Fault) before(op Op) error {
	if f == nil {
		return nil
	}
	return f(op)
}

// Folder is an open, locked folder.
type Folder struct {
	path   string
	root   *os.Root
	lock   *flock.Flock
	locked fs.FileInfo
	fault  Fault
}

// Open creates the folder if need be, and locks it.
func Open(path string, fault Fault) (*Folder, error) {
	if err := fault.before(Write); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(path, folderMode); err != nil {
		return nil, err
	}
	f := &Folder{path: path, fault: fault, lock: flock.New(filepath.Join(path, lockName), flock.SetPermissions(fileMode))}
	if ok, err := f.lock.TryLock(); err != nil {
		return nil, err
	} else if !ok {
		return nil, ErrLocked
	}
	var err error
	if f.locked, err = f.lock.Stat(); err == nil {
		f.root, err = os.OpenRoot(path)
	}
	if err != nil {
		return nil, errors.Join(err, f.lock.Close())
	}
	return f, nil
}

// Close releases the lock.
func (f *Folder) Close() error {
	return errors.Join(f.root.Close(), f.lock.Close())
}

// Present returns [ErrVanished] if the path no longer leads to the folder that was locked.
func (f *Folder) Present() error {
	if err := f.fault.before(Read); err != nil {
		return err
	}
	now, err := os.Stat(f.lock.Path())
	switch {
	case err != nil:
		return fmt.Errorf("%w: %w", ErrVanished, err)
	case !os.SameFile(now, f.locked):
		return ErrVanished
	}
	return nil
}

// Mounted returns an error if the path now lies on another device than it did. A new folder there
// would fill the wrong disk, and hide purges from the right one.
func (f *Folder) Mounted() error {
	path := f.path
	now, err := os.Stat(path)
	for ; err != nil && path != filepath.Dir(path); now, err = os.Stat(path) {
		path = filepath.Dir(path)
	}
	if err != nil || sameDevice(now, f.locked) {
		return err
	}
	if _, err := os.Stat(f.lock.Path()); err != nil {
		return fmt.Errorf("%w: its device is not mounted", ErrVanished)
	}
	return nil
}

// Probe writes and removes a file of this size.
func (f *Folder) Probe(size int64) error {
	file, err := f.create(probeName)
	if err != nil {
		return err
	}
	return errors.Join(file.Put(make([]byte, size), 0), file.Sync(), file.Close(), f.remove(probeName))
}

// Sweep removes what a killed process was writing.
func (f *Folder) Sweep() error {
	if err := f.fault.before(Sweep); err != nil {
		return err
	}
	names, err := f.list(draftsName)
	for _, name := range names {
		err = errors.Join(err, f.remove(draftPath(name)))
	}
	return errors.Join(err, f.remove(probeName))
}

func (f *Folder) open(path string, flag int) (*File, error) {
	if err := f.fault.before(Write); err != nil {
		return nil, err
	}
	file, err := f.root.OpenFile(path, flag|nonblock, fileMode)
	if err != nil {
		return nil, err
	}
	return &File{file, f.fault}, nil
}

func (f *Folder) create(path string) (*File, error) {
	return f.open(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
}

func (f *Folder) remove(path string) error {
	if err := f.fault.before(Remove); err != nil {
		return err
	}
	return unlessMissing(f.root.Remove(path))
}

// within repeats a call that lacked its subfolder, after making that.
func (f *Folder) within(subfolder string, call func() error) error {
	if err := call(); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := f.root.Mkdir(subfolder, folderMode); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return call()
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func entryPath(n format.Name) string {
	return format.ShardName(n.Shard()) + string(filepath.Separator) + n.String()
}

func draftPath(n format.Name) string {
	return draftsName + string(filepath.Separator) + n.String()
}
