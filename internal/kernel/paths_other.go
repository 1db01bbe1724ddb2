//go:build !amd64 || noasm

package kernel

func vectorPaths() []path { return nil }
