package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// Slurm returns the folder of the cluster that .ci/local-slurm has started, which DRIFTLINE_TEST_SLURM
// names, and a whole environment in which Slurm's commands reach that cluster and no other. Without
// it the test is skipped, whatever cluster the host belongs to.
func Slurm(t testing.TB) (dir string, environment []string) {
	t.Helper()
	if dir = os.Getenv("DRIFTLINE_TEST_SLURM"); dir == "" {
		missing(t, "a cluster from .ci/local-slurm, named by DRIFTLINE_TEST_SLURM")
	}
	for _, name := range []string{".local-slurm", "slurm.conf"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil || !filepath.IsAbs(dir) {
			t.Fatalf("DRIFTLINE_TEST_SLURM must be the absolute path of a folder that .ci/local-slurm made, and is %s", dir)
		}
	}
	return dir, []string{"SLURM_CONF=" + filepath.Join(dir, "slurm.conf"), "PATH=" + os.Getenv("PATH")}
}
