// Package program finds the external programs that tests need.
package program

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Find returns the path of the program called name. If it is missing, Find skips the test, or
// fails it when CI is set.
//
// Debian installs daemons outside a user's PATH, some with a version in the name, so Find also
// tries /usr/sbin: "php-fpm" finds /usr/sbin/php-fpm8.2.
func Find(t testing.TB, name string) string {
	t.Helper()
	versioned, _ := filepath.Glob("/usr/sbin/" + name + "[0-9]*")
	for _, candidate := range append([]string{name, "/usr/sbin/" + name}, versioned...) {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is not installed, and CI is set", name)
	} else {
		t.Skipf("%s is not installed", name)
	}
	return ""
}
