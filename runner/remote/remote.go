// Package remote opens the shared caches that --remote names: S3 buckets and folders.
package remote

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/driftline/driftline/runner/store"
)

// Open returns the remote at s3://BUCKET/PREFIX or in a folder, and contacts nothing yet.
// Its requests end with ctx.
func Open(ctx context.Context, location string) (store.Remote, error) {
	scheme, rest, isURL := strings.Cut(location, "://")
	if !isURL {
		if strings.HasPrefix(location, "s3:") {
			return nil, errLocation
		}
		return store.Directory(ctx, location)
	}
	// These errors do not repeat the location, which may hold a password.
	if scheme != "s3" {
		return nil, errLocation
	}
	name, prefix, _ := strings.Cut(rest, "/")
	if strings.ContainsAny(name, ":@") || strings.Contains(prefix, "?") {
		return nil, fmt.Errorf("%w, credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", errLocation)
	}
	if err := s3utils.CheckValidBucketName(name); err != nil {
		return nil, fmt.Errorf("the remote is not s3://BUCKET/PREFIX: %w", err)
	}
	prefix = strings.Trim(prefix, "/")
	for part := range strings.SplitSeq(prefix, "/") {
		if part == "." || part == ".." {
			return nil, fmt.Errorf("the remote's prefix has the part %q, which S3 does not resolve", part)
		}
	}
	return &bucket{ctx: ctx, name: name, prefix: prefix}, nil
}

var errLocation = errors.New("the remote must be s3://BUCKET/PREFIX or a folder. A server's address goes in AWS_ENDPOINT_URL")
