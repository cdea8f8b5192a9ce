//go:build unix

package folder

import (
	"io/fs"
	"os"
	"syscall"
)

// nonblock keeps a FIFO from hanging an open, and spares the runtime four calls to fcntl.
const nonblock = syscall.O_NONBLOCK

// openToRead takes one system call, where the root would take three.
func (f *Folder) openToRead(path string) (*os.File, error) {
	return os.OpenFile(f.path+"/"+path, os.O_RDONLY|nonblock, 0)
}

func (f *Folder) sync(subfolder string) error {
	dir, err := f.root.Open(subfolder)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

func sameDevice(a, b fs.FileInfo) bool {
	return a.Sys().(*syscall.Stat_t).Dev == b.Sys().(*syscall.Stat_t).Dev
}
