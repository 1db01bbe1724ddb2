// Package stages holds the built-in stage types, one family in each package below it.
package stages

import "github.com/driftline/driftline/internal/kernel"

// VectorPath names the kernels that this processor runs: "avx512", "avx2" or "go".
func VectorPath() string { return kernel.Path() }
