package remote

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
	"time"
	"unicode"

	"github.com/minio/minio-go/v7"

	"github.com/driftline/driftline/runner/store"
)

const (
	// firstAnswer is how long a run waits to learn whether the server is there at all.
	firstAnswer = 5 * time.Second
	// longestStall ends a request on which no byte moves. A slow one has no limit.
	longestStall = 30 * time.Second
	attempts     = 3
	// idleConnections keeps one for each request that a run has in flight.
	idleConnections = 64
)

// A bucket is a remote in S3.
type bucket struct {
	ctx          context.Context
	name, prefix string
	// Reach sets these.
	settings *settings
	client   *minio.Core
}

func (b *bucket) String() string { return "s3://" + path.Join(b.name, b.prefix) }

func (b *bucket) key(name string) string { return path.Join(b.prefix, name) }

// Reach reads the settings afresh, and asks for a file that need not exist. It makes no bucket.
func (b *bucket) Reach(bool) (err error) {
	if b.settings, err = loadSettings(); err != nil {
		return err
	}
	transport, err := newTransport(b.settings)
	if err != nil {
		return err
	}
	b.client, err = minio.NewCore(b.settings.endpoint.Host, &minio.Options{
		Creds: b.settings.credentials, Secure: b.settings.endpoint.Scheme == "https", Region: b.settings.region,
		Transport: transport, MaxRetries: attempts,
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(b.ctx, firstAnswer)
	defer cancel()
	// Unlike a HEAD, a GET is answered with the reason for a refusal.
	switch file, err := b.open(ctx, path.Join(store.Format, "probe")); {
	case err == nil:
		return file.Close()
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("%s did not answer in %v", b.settings.endpoint.Host, firstAnswer)
	default:
		return err
	}
}

func (b *bucket) Stat(name string) (store.Entry, error) {
	info, err := b.client.StatObject(b.ctx, b.name, b.key(name), minio.StatObjectOptions{})
	return store.Entry{Size: info.Size, Version: fmt.Sprint(info.ETag, " ", info.LastModified.Unix())}, b.explain(err)
}

func (b *bucket) Open(name string) (io.ReadCloser, error) { return b.open(b.ctx, name) }

func (b *bucket) open(ctx context.Context, name string) (io.ReadCloser, error) {
	file, _, _, err := b.client.GetObject(ctx, b.name, b.key(name), minio.GetObjectOptions{})
	return file, b.explain(err)
}

// Put streams a large file in parts, which S3 shows only once they are all there.
func (b *bucket) Put(name string, content *io.SectionReader) error {
	_, err := b.client.Client.PutObject(b.ctx, b.name, b.key(name), content, content.Size(), minio.PutObjectOptions{})
	return b.explain(err)
}

func (b *bucket) List(folder string) ([]string, error) {
	var names []string
	for info := range b.client.ListObjectsIter(b.ctx, b.name, minio.ListObjectsOptions{Prefix: b.key(folder) + "/", Recursive: true}) {
		if info.Err != nil {
			return nil, b.explain(info.Err)
		}
		names = append(names, path.Base(info.Key))
	}
	return names, b.ctx.Err()
}

// explain leaves out a server's own message, which may quote the request with its key and token.
func (b *bucket) explain(err error) error {
	host := b.settings.endpoint.Host
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("%s: %w", host, failure.Err)
	}
	refusal, ok := errors.AsType[minio.ErrorResponse](err)
	if !ok {
		return err
	}
	answer := fmt.Sprintf("%s answered %d", host, refusal.StatusCode)
	if !strings.ContainsFunc(refusal.Code, func(r rune) bool { return !unicode.IsLetter(r) }) {
		answer += " " + refusal.Code
	}
	switch {
	case refusal.Code == minio.NoSuchKey:
		return fs.ErrNotExist
	case refusal.StatusCode == 0:
		return fmt.Errorf("%s does not answer as S3 does", host)
	case refusal.Code == minio.NoSuchBucket:
		return fmt.Errorf("%s has no bucket %s", host, b.name)
	case refusal.StatusCode == http.StatusMovedPermanently, refusal.Code == minio.AuthorizationHeaderMalformed:
		return fmt.Errorf("%s. Set AWS_REGION to the bucket's region", answer)
	case refusal.StatusCode == http.StatusForbidden && b.settings.anonymous:
		return fmt.Errorf("%s, and no credentials were found. Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", answer)
	case refusal.StatusCode == http.StatusForbidden:
		return fmt.Errorf("%s. Check the credentials and what they are allowed", answer)
	}
	return errors.New(answer)
}

func newTransport(s *settings) (*http.Transport, error) {
	transport, err := minio.DefaultTransport(true)
	if err != nil {
		return nil, err
	}
	if s.caBundle != "" {
		certificates, err := os.ReadFile(s.caBundle)
		if err != nil {
			return nil, fmt.Errorf("the CA bundle: %w", err)
		}
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("the CA bundle %s holds no PEM certificate", s.caBundle)
		}
	}
	dial := transport.DialContext
	transport.MaxIdleConnsPerHost, transport.IdleConnTimeout = idleConnections, longestStall/2
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		connection, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return impatient{connection}, nil
	}
	return transport, nil
}

// An impatient connection fails when nothing has moved in either direction for too long.
type impatient struct{ net.Conn }

func (c impatient) Read(buffer []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(longestStall)) // if it is closed, the read says so
	return c.Conn.Read(buffer)
}

func (c impatient) Write(buffer []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(longestStall))
	return c.Conn.Write(buffer)
}
