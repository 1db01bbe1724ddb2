//go:build unix

package main

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"lukechampine.com/blake3"

	"github.com/driftline/driftline/internal/testenv"
	"github.com/driftline/driftline/runner"
	"github.com/driftline/driftline/runner/store"
)

// A testRemote is an empty remote, and a way to its files that does not go through the program.
type testRemote struct {
	location string
	env      []string
	// files returns the content of the records and objects, by name.
	files  func() map[string]string
	write  func(name, content string)
	remove func(name string)
}

func folderRemote(t *testing.T) testRemote {
	p := project{t, filepath.Join(t.TempDir(), "the lab's $(results)")}
	return testRemote{
		location: p.dir,
		files: func() map[string]string {
			files := filesUnder(t, p.dir)
			for name := range files {
				if strings.HasPrefix(name, "v1/work/") || name == "v1/.gitignore" {
					delete(files, name)
				}
			}
			return files
		},
		write:  func(name, content string) { p.must(os.RemoveAll(p.path(name))); p.write(name, content) },
		remove: func(name string) { p.must(os.Remove(p.path(name))) },
	}
}

func filesUnder(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = project{t, dir}.read(name)
		}
		return nil
	})
	return files
}

const testBucket = "results"

// bucketRemotes starts a server, and returns a maker of remotes in one bucket of it.
func bucketRemotes(t *testing.T) (testenv.S3Server, func(*testing.T) testRemote) {
	server := testenv.S3(t)
	client, err := minio.New(server.Address, &minio.Options{Creds: credentials.NewStaticV4(server.Key, server.Secret, "")})
	if err == nil {
		err = client.MakeBucket(t.Context(), testBucket, minio.MakeBucketOptions{})
	}
	if err != nil {
		t.Fatal(err)
	}
	return server, func(t *testing.T) testRemote {
		prefix, must := rand.Text()+"/the lab's $(results)/", project{T: t}.must
		return testRemote{
			location: "s3://" + testBucket + "/" + prefix,
			env:      []string{"AWS_ENDPOINT_URL=http://" + server.Address, "AWS_ACCESS_KEY_ID=" + server.Key, "AWS_SECRET_ACCESS_KEY=" + server.Secret},
			files: func() map[string]string {
				files := map[string]string{}
				for info := range client.ListObjectsIter(t.Context(), testBucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
					must(info.Err)
					object, err := client.GetObject(t.Context(), testBucket, info.Key, minio.GetObjectOptions{})
					must(err)
					content, err := io.ReadAll(object)
					must(err)
					object.Close()
					files[strings.TrimPrefix(info.Key, prefix)] = string(content)
				}
				return files
			},
			write: func(name, content string) {
				_, err := client.PutObject(t.Context(), testBucket, prefix+name, strings.NewReader(content), int64(len(content)), minio.PutObjectOptions{})
				must(err)
			},
			remove: func(name string) {
				must(client.RemoveObject(t.Context(), testBucket, prefix+name, minio.RemoveObjectOptions{}))
			},
		}
	}
}

// remoteOfThePage overrides every AWS setting that the page's shell could inherit and Driftline reads.
func remoteOfThePage(p project) (env []string, standIns *strings.Replacer) {
	server, newRemote := bucketRemotes(p.T)
	return append(newRemote(p.T).env, "AWS_ENDPOINT_URL_S3=http://"+server.Address, "AWS_CONFIG_FILE="+os.DevNull, "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull,
			"AWS_PROFILE=", "AWS_SESSION_TOKEN=", "AWS_REGION=", "AWS_DEFAULT_REGION=", "AWS_CA_BUNDLE="),
		strings.NewReplacer("s3://lab-results", "s3://"+testBucket)
}

// mustBeValid checks that every object has its hash, and every record its checksum and its objects.
func (r testRemote) mustBeValid(t *testing.T) (records int) {
	t.Helper()
	files := r.files()
	for name, content := range files {
		if strings.HasPrefix(name, "v1/objects/") {
			if !strings.HasPrefix(path.Base(name), fmt.Sprintf("%x", blake3.Sum256([]byte(content)))) {
				t.Fatalf("%s has other content", name)
			}
			continue
		}
		record := recordIn(t, content)
		if records++; sealed(t, record) != content || name != recordName(store.KeyOf(record.Text)) {
			t.Fatalf("%s is damaged: %s", name, content)
		}
		for _, output := range record.Outputs {
			if _, found := files[objectName(output.Object)]; !found {
				t.Fatalf("%s lacks its object", name)
			}
		}
	}
	return records
}

func recordName(key store.Key) string {
	return fmt.Sprintf("v1/records/%.2s/%s.json", key.String(), key)
}

func objectName(object store.Object) string { return fmt.Sprintf("v1/objects/%.2s/%s", object, object) }

func recordIn(t *testing.T, content string) *store.Record {
	t.Helper()
	var file struct{ Body *store.Record }
	project{T: t}.must(json.Unmarshal([]byte(content), &file))
	return file.Body
}

func sealed(t *testing.T, record *store.Record) string {
	body, err := json.Marshal(record)
	project{T: t}.must(err)
	return fmt.Sprintf("{\"sha256\":\"%x\",\"body\":%s}\n", sha256.Sum256(body), body)
}

// A colleague has a project and a cache of their own. Their commands see no variable or AWS file of
// whoever runs the tests.
type colleague struct {
	project
	env []string
}

func (r testRemote) colleague(t *testing.T, pipeline string) colleague {
	p := newProject(t, pipeline)
	return colleague{p, append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.dir, "DRIFTLINE_REMOTE=" + r.location}, r.env...)}
}

// offline turns the remote off.
const offline = "--remote="

func (c colleague) begin(args ...string) *process {
	return c.start("env", slices.Concat([]string{"-i"}, c.env, []string{binary}, args)...)
}

// does returns what a command that ends with the status prints.
func (c colleague) does(status int, args ...string) (stdout, stderr string) {
	c.Helper()
	started := c.begin(args...)
	stdout = c.finish(started, status)
	return stdout, c.read(started.stderr)
}

// reruns checks that a run computes just the named stages.
func (c colleague) reruns(names string, flags ...string) (report *runner.Report, stderr string) {
	c.Helper()
	started := c.begin(append([]string{"run", "p.hcl", "--json"}, flags...)...)
	report = c.reportOf(started)
	if got := strings.Join(ran(report), " "); got != names {
		c.Fatalf("ran %q, want %q\n%s", got, names, c.read(started.stderr))
	}
	return report, c.read(started.stderr)
}

func (c colleague) transfers(verb string, args ...string) (tally store.Tally) {
	c.Helper()
	stdout, _ := c.does(0, append([]string{"cache", verb, "--json"}, args...)...)
	c.must(json.Unmarshal([]byte(stdout), &tally))
	return tally
}

// holds checks that the cache has the objects of just these stages of a report.
func (c colleague) holds(report *runner.Report, names ...string) {
	c.Helper()
	var want, got []string
	for _, name := range names {
		_, object := partsOf(report, name)
		want = append(want, path.Base(object))
	}
	for name := range filesUnder(c.T, c.path(".driftline/v1/objects")) {
		got = append(got, path.Base(name))
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		c.Fatalf("the cache has %v, want those of %v: %v", got, names, want)
	}
}

// partsOf returns the names in a remote of a stage's record and of its one object.
func partsOf(report *runner.Report, name string) (record, object string) {
	result := report.Stages[slices.IndexFunc(report.Stages, func(r *runner.Result) bool { return r.Name == name })]
	for _, file := range result.Outputs {
		object = objectName(store.Object(filepath.Base(file)))
	}
	return recordName(result.Key), object
}

func (c colleague) saysOnce(text, part string) {
	c.Helper()
	if strings.Count(text, part) != 1 {
		c.Fatalf("want %q once in:\n%s", part, text)
	}
}
