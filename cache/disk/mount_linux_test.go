package disk

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hotset/hotset/internal/tier"
)

// mounted returns a rig whose folder lies on a device of 1 MiB, and where that is mounted.
func mounted(t *testing.T) (*rig, string) {
	point := t.TempDir()
	if err := syscall.Mount("tmpfs", point, "tmpfs", 0, "size=1m"); err != nil {
		t.Skipf("needs the right to mount a tmpfs: %v", err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(point, syscall.MNT_DETACH) })
	return unopened(t, filepath.Join(point, "cache"), 16<<20).start(), point
}

func TestADeviceThatIsFull(t *testing.T) {
	r, point := mounted(t)
	r.put("/a", small)
	r.put("/kept", small)
	filler := filepath.Join(point, "filler")
	require.ErrorIs(t, os.WriteFile(filler, make([]byte, 2<<20), 0o600), syscall.ENOSPC)
	r.put("/b", large)
	assert.Contains(t, r.Stats().Problem, "the disk is full")
	order := byURL("/a")
	order.Tags = []string{fmt.Sprintf("%05000d", 0)} // so that the journal needs another block
	r.mustPurge(order)

	require.NoError(t, os.Remove(filler))
	r.await(tier.Ready)
	r.restart()
	assert.False(t, r.has("/a"))
	assert.True(t, r.has("/kept"))
}

func TestADeviceThatIsReadOnly(t *testing.T) {
	r, point := mounted(t)
	r.put("/a", small)
	require.NoError(t, r.close())
	require.NoError(t, syscall.Mount("", point, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, ""))
	assert.Contains(t, r.open().Stats().Problem, "the disk is read-only")

	require.NoError(t, syscall.Mount("", point, "", syscall.MS_REMOUNT, ""))
	r.await(tier.Ready)
	assert.True(t, r.has("/a"))
}

func TestNoFolderIsMadeWhereADeviceWasMounted(t *testing.T) {
	r, point := mounted(t)
	v := r.volume.Load()
	require.NoError(t, syscall.Unmount(point, syscall.MNT_DETACH))
	r.await(tier.Degraded)
	assert.ErrorContains(t, v.Folder().Mounted(), "not mounted")
	assert.NoDirExists(t, r.Config.Dir)
}
