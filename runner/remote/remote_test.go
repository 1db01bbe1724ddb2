package remote

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestLocations(t *testing.T) {
	here, _ := os.Getwd()
	for location, want := range map[string]string{
		"s3://lab":              "s3://lab",
		"s3://lab/a b//c/":      "s3://lab/a b/c",
		"shared":                filepath.Join(here, "shared"),
		"s3://":                 "",
		"s3:/lab":               "",
		"s3://lab/../other":     "",
		"s3://key:secret@lab":   "",
		"s3://key:sec/ret@lab":  "",
		"s3://lab/x?key=secret": "",
		"https://secret@host/x": "",
	} {
		remote, err := Open(t.Context(), location)
		if err == nil && remote.String() != want || err != nil && (want != "" || strings.Contains(err.Error(), "secret")) {
			t.Errorf("%s gave %v, %v", location, remote, err)
		}
	}
}

// isolate leaves only these AWS variables and files.
func isolate(t *testing.T, variables, config, keys string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_CONFIG_FILE", fileOf(t, config))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", fileOf(t, keys))
	for variable := range strings.FieldsSeq(variables) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

// fileOf returns a path at which there is no file if there is no text.
func fileOf(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	if text != "" {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return path
}

// TestSettings makes no request.
func TestSettings(t *testing.T) {
	const config = `[default]
region = eu-north-1
endpoint_url = http://profile.invalid
[profile lab]
services = ours
endpoint_url = http://profile.invalid
[services ours]
ec2 =
  endpoint_url = http://other.invalid
s3 =
  endpoint_url = https://service.invalid:9000
[profile role]
role_arn = arn:aws:iam::1:role/r
`
	const keys = `[default]
aws_access_key_id = usual
aws_secret_access_key = hidden
[lab]
aws_access_key_id = lab
aws_secret_access_key = hidden
aws_session_token = token
`
	for _, c := range []struct{ variables, config, keys, want string }{
		{"", "", "", "https://s3.amazonaws.com,,,"},
		{"", config, keys, "http://profile.invalid,eu-north-1,usual,"},
		{"AWS_PROFILE=lab", config, keys, "https://service.invalid:9000,,lab,token"},
		{"AWS_PROFILE=lab AWS_ENDPOINT_URL=http://all.invalid AWS_DEFAULT_REGION=b", config, keys, "http://all.invalid,b,lab,token"},
		{"AWS_ENDPOINT_URL=http://all.invalid AWS_ENDPOINT_URL_S3=http://s3.invalid AWS_DEFAULT_REGION=b AWS_REGION=a", config, "", "http://s3.invalid,a,,"},
		{"AWS_ACCESS_KEY_ID=set AWS_SECRET_ACCESS_KEY=hidden", config, keys, "http://profile.invalid,eu-north-1,set,"},
		{"AWS_SECRET_ACCESS_KEY=hidden", config, keys, "only one of"},
		{"AWS_PROFILE=typo", config, keys, "AWS_PROFILE names typo"},
		{"AWS_PROFILE=role", config, keys, "assumes a role"},
		{"AWS_ENDPOINT_URL=https://user:hidden@host.invalid", "", "", "must be https://HOST"},
		{"AWS_ENDPOINT_URL=host.invalid:9000", "", "", "must be https://HOST"},
		{"", "", "[default]\naws_secret_access_key hidden\n", "has a line that is neither"},
		{"", "", "[default]\naws_secret_access_key =\n  hidden\n", "has a line that is neither"},
		{"", "", "[default]\naws_secret_access_key = hidden\n", "must both be set"},
	} {
		isolate(t, c.variables, c.config, c.keys)
		s, err := loadSettings()
		got := fmt.Sprint(err)
		if err == nil {
			value, _ := s.credentials.GetWithContext(nil)
			got = strings.Join([]string{s.endpoint.String(), s.region, value.AccessKeyID, value.SessionToken}, ",")
		}
		if err == nil && got != c.want || !strings.Contains(got, c.want) || strings.Contains(got, "hidden") {
			t.Errorf("%q gave %q, want %q", c.variables, got, c.want)
		}
	}
}

func TestAPrivateAuthorityNeedsItsBundle(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	isolate(t, "AWS_REGION=here AWS_ENDPOINT_URL="+server.URL, "", "")
	remote, err := Open(t.Context(), "s3://lab")
	if err != nil {
		t.Fatal(err)
	}
	if err := remote.Reach(false); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("without the bundle: %v", err)
	}
	t.Setenv("AWS_CA_BUNDLE", fileOf(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))))
	if err := remote.Reach(false); err != nil {
		t.Errorf("with the bundle: %v", err)
	}
}

func TestASlowConnectionLivesAndAStalledOneEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := net.Pipe()
		go func() {
			for range 10 {
				time.Sleep(longestStall - time.Second)
				_, _ = theirs.Write([]byte("."))
			}
		}()
		if got, err := io.ReadAll(impatient{ours}); len(got) != 10 || !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("read %q, then %v", got, err)
		}
	})
}
