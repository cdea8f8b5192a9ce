//go:build !unix

package folder

import (
	"io/fs"
	"os"
)

const nonblock = 0

// openToRead goes through the root, whose files Windows lets us remove while they are open.
func (f *Folder) openToRead(path string) (*os.File, error) {
	return f.root.Open(path)
}

// sync does nothing, as Windows cannot flush a folder.
func (f *Folder) sync(string) error { return nil }

// sameDevice holds wherever a path names its drive.
func sameDevice(_, _ fs.FileInfo) bool { return true }
