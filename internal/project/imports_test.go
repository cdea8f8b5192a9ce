package project

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPackageBringsOnlyTheLibrariesThatItNeeds(t *testing.T) {
	const caddy, prometheus, redis = "github.com/caddyserver/", "github.com/prometheus/", "github.com/redis/"
	for name, unwanted := range map[string][]string{
		"cache":            {caddy, prometheus, redis},
		"cache/admin":      {caddy, prometheus, redis},
		"cache/disk":       {caddy, prometheus, redis},
		"cache/redis":      {caddy, prometheus},
		"policy":           {caddy, prometheus, redis, "net/http"},
		"cmd/hotset-bench": {caddy},
	} {
		output, err := exec.Command("go", "list", "-deps", "../../"+name).Output()
		require.NoError(t, err)
		require.Contains(t, string(output), "/hotset/"+name)
		for _, prefix := range unwanted {
			assert.False(t, strings.Contains("\n"+string(output), "\n"+prefix), "%s imports %s", name, prefix)
		}
	}
}
