package logfile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestGroup(t *testing.T) {
	for paths, want := range map[string]string{
		"nasa.csv.zst web07.csv.zst -":                             "nasa: nasa.csv.zst; web07: web07.csv.zst; stdin: -",
		"access.log access.log.1 access.log.10.gz access.log.2.gz": "access: access.log.10.gz access.log.2.gz access.log.1 access.log",
		"a.log a.log-20261202 b.log a.log-20261201.gz":             "a: a.log-20261201.gz a.log-20261202 a.log; b: b.log",
		"a.2026-12-02.log a.2026-12-01.log":                        "a: a.2026-12-01.log a.2026-12-02.log",
		"a_log.1796169600 a_log.1796083200":                        "a_log: a_log.1796083200 a_log.1796169600",
		"a.log a-2026-12-01T11-00-00.000-size.log.gz a-2026-12-01T10-00-00.000.log.gz": "a: " +
			"a-2026-12-01T10-00-00.000.log.gz a-2026-12-01T11-00-00.000-size.log.gz a.log",
		"a-2026-12-01T10-00-00.000.log.gz":  "a-2026-12-01T10-00-00: a-2026-12-01T10-00-00.000.log.gz",
		"day-20261201.csv day-20261202.csv": "day-20261201: day-20261201.csv; day-20261202: day-20261202.csv",
		"x/a.log y/a.log y/a.log.1":         "x/a.log: x/a.log; y/a.log: y/a.log.1 y/a.log",
		"a.csv a.csv.gz":                    "a.csv: a.csv; a.csv.gz: a.csv.gz",
	} {
		var got []string
		for _, source := range Group(strings.Fields(paths)) {
			got = append(got, source.Name+": "+strings.Join(source.Paths, " "))
		}
		assert.Equal(t, want, strings.Join(got, "; "))
	}
}

func TestMergeKeepsTheGivenOrderOfLogs(t *testing.T) {
	assert.Equal(t, Source{"b", []string{"b.log.1", "b.log", "a.csv"}}, Merge([]string{"b.log", "a.csv", "b.log.1"}))
}
