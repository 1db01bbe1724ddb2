//go:build unix

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/driftline/driftline/internal/testenv"
)

// keepsSecrets looks in all that a colleague's commands wrote or printed to standard error.
func (c colleague) keepsSecrets(secrets ...string) {
	c.Helper()
	for name, content := range filesUnder(c.T, c.dir) {
		for _, secret := range secrets {
			if strings.Contains(content, secret) && !strings.HasPrefix(name, ".aws/") {
				c.Errorf("%s holds a credential:\n%s", name, content)
			}
		}
	}
}

func keepsCredentials(t *testing.T, server testenv.S3Server, remote testRemote) {
	const printsAll = `stage "command" "env" {
  run     = ["sh", "-c", "env; env > out.txt"]
  outputs = { out = "out.txt" }
}`
	first := remote.colleague(t, printsAll)
	first.reruns("env", "--log-level=debug")
	first.transfers("push", "--log-level=debug")
	first.keepsSecrets(server.Key, server.Secret)
	if all := fmt.Sprint(remote.files()); strings.Contains(all, server.Key) || strings.Contains(all, server.Secret) {
		t.Error("the remote holds a credential")
	}

	// The endpoint stays in a variable, so that no fault in reading files can send a request elsewhere.
	remote.env = remote.env[:1]
	withProfile := func(secret string) colleague {
		c := remote.colleague(t, printsAll)
		c.env = append(c.env, "AWS_PROFILE=lab")
		c.must(os.Mkdir(c.path(".aws"), 0o700))
		c.write(".aws/config", "[profile lab]\nregion = eu-west-1\n")
		c.write(".aws/credentials", "[lab]\naws_access_key_id = "+server.Key+"\naws_secret_access_key = "+secret+"\n")
		return c
	}
	known := withProfile(server.Secret)
	known.reruns("", "--log-level=debug")
	known.keepsSecrets(server.Key, server.Secret)
	_, said := known.does(1, "cache", "push", "--remote=s3://elsewhere")
	known.saysOnce(said, "has no bucket elsewhere")

	mistaken := withProfile("a-wrong-secret")
	_, said = mistaken.reruns("env")
	mistaken.saysOnce(said, "403 SignatureDoesNotMatch")
	mistaken.keepsSecrets(server.Key, "a-wrong-secret")

	stranger := remote.colleague(t, printsAll)
	_, said = stranger.reruns("env")
	stranger.saysOnce(said, "no credentials were found")
}

func TestAnUnreachableRemoteIsSaidOnce(t *testing.T) {
	t.Parallel()
	secrets := []string{"THEKEY", "the-secret", "the-token"}
	served := func(handler http.HandlerFunc) testRemote {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		return testRemote{location: "s3://results", env: []string{
			"AWS_ENDPOINT_URL=" + server.URL, "AWS_ACCESS_KEY_ID=" + secrets[0], "AWS_SECRET_ACCESS_KEY=" + secrets[1], "AWS_SESSION_TOKEN=" + secrets[2],
		}}
	}
	for reason, remote := range map[string]testRemote{
		"no such file":   {location: filepath.Join(t.TempDir(), "unmounted", "results")},
		"did not answer": served(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }),
		"127.0.0.1":      served(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }),
		"answered 502": served(func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, fmt.Sprint(r.Header), http.StatusBadGateway)
		}),
		"answered 400 InvalidToken": served(func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, fmt.Sprintf("<Error><Code>InvalidToken</Code><Message>%v</Message></Error>", r.Header), http.StatusBadRequest)
		}),
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			c := remote.colleague(t, relay)
			pull := c.begin("cache", "pull", "p.hcl", "--cache=other")
			push := c.begin("cache", "push", "p.hcl", "--cache=other")
			_, said := c.reruns("a b c")
			c.saysOnce(said, "cannot be used")
			if !strings.Contains(said, reason) {
				t.Errorf("the run said: %s", said)
			}
			if _, said = c.reruns(""); said != "" {
				t.Errorf("a run with all its results at hand said: %s", said)
			}
			for _, transfer := range []*process{pull, push} {
				c.finish(transfer, exitFailed)
				c.saysOnce(c.read(transfer.stderr), "cannot be used")
			}
			c.keepsSecrets(secrets...)
		})
	}
}

func TestARemoteThatIsWronglyNamed(t *testing.T) {
	t.Parallel()
	c := testRemote{}.colleague(t, relay)
	_, said := c.does(exitMisused, "cache", "push")
	c.saysOnce(said, "name the remote")
	_, said = c.does(exitMisused, "cache", "push", "--remote=shared")
	c.saysOnce(said, "there is no cache")
	_, said = c.does(exitMisused, "run", "p.hcl", "--remote=ftp://user:password@127.0.0.1")
	c.saysOnce(said, "s3://BUCKET/PREFIX")
	c.keepsSecrets("password")
}
