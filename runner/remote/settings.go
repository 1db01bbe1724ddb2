package remote

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"
)

// settings are what the AWS variables and files say.
type settings struct {
	endpoint    *url.URL
	region      string
	caBundle    string
	credentials *credentials.Credentials
	anonymous   bool
}

// loadSettings never asks an instance's metadata service. No error of it repeats a value, which may be secret.
func loadSettings() (*settings, error) {
	p, err := loadProfile()
	if err != nil {
		return nil, err
	}
	s := &settings{
		region:   cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), p.value("region")),
		caBundle: cmp.Or(os.Getenv("AWS_CA_BUNDLE"), p.value("ca_bundle")),
	}
	s.endpoint, err = url.Parse(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"),
		p.serviceEndpoint(), p.value("endpoint_url"), "https://s3.amazonaws.com"))
	if e := s.endpoint; err != nil || e.Scheme != "http" && e.Scheme != "https" || e.Host == "" || e.User != nil || strings.Trim(e.Path, "/") != "" {
		return nil, errors.New("the endpoint, from AWS_ENDPOINT_URL or endpoint_url, must be https://HOST[:PORT] or http://HOST[:PORT]")
	}
	return s, s.findCredentials(p)
}

func (s *settings) findCredentials(p *profile) error {
	s.credentials = credentials.NewEnvAWS()
	value, err := s.credentials.GetWithContext(nil)
	switch {
	case err != nil, value.AccessKeyID != "" && value.SecretAccessKey != "":
		return err
	case value.AccessKeyID != "" || value.SecretAccessKey != "":
		return errors.New("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set")
	case len(p.sections) == 0:
		s.anonymous = true
		return nil
	case p.value("role_arn") != "":
		return fmt.Errorf("the AWS profile %s assumes a role, which Driftline cannot. Set its keys with: aws configure export-credentials --format env", p.name)
	}
	s.credentials = credentials.NewFileAWSCredentials("", p.name)
	if value, err = s.credentials.GetWithContext(nil); err != nil {
		return fmt.Errorf("the AWS profile %s: %w", p.name, err)
	}
	if value.Expiration.IsZero() {
		// The library would read the files again for every request.
		s.credentials = credentials.NewStaticV4(value.AccessKeyID, value.SecretAccessKey, value.SessionToken)
	}
	s.anonymous = value.AccessKeyID == ""
	return nil
}

// A profile is the part of the AWS files that is in use. The library reads only credentials from it.
type profile struct {
	name   string
	config *ini.File
	// sections has first the one that wins.
	sections []*ini.Section
}

func loadProfile() (*profile, error) {
	config, err := loadFile("AWS_CONFIG_FILE", "config")
	if err != nil {
		return nil, err
	}
	keys, err := loadFile("AWS_SHARED_CREDENTIALS_FILE", "credentials")
	if err != nil {
		return nil, err
	}
	p := &profile{name: cmp.Or(os.Getenv("AWS_PROFILE"), "default"), config: config}
	add := func(file *ini.File, name string) {
		if section, err := file.GetSection(name); err == nil {
			p.sections = append(p.sections, section)
		}
	}
	add(keys, p.name)
	add(config, "profile "+p.name)
	if p.name == "default" {
		add(config, p.name)
	} else if len(p.sections) == 0 {
		return nil, fmt.Errorf("AWS_PROFILE names %s, which the AWS files do not have", p.name)
	}
	return p, nil
}

// loadFile takes a missing file for an empty one.
func loadFile(variable, name string) (*ini.File, error) {
	path := os.Getenv(variable)
	if home, err := os.UserHomeDir(); path == "" && err == nil {
		path = filepath.Join(home, ".aws", name)
	}
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// The library reads the file without nested values, and its errors quote the line.
	_, plainErr := ini.Load(text)
	file, err := ini.LoadSources(ini.LoadOptions{AllowNestedValues: true}, text)
	if err != nil || plainErr != nil {
		return nil, fmt.Errorf("%s has a line that is neither [SECTION] nor NAME = VALUE", path)
	}
	return file, nil
}

func (p *profile) value(name string) string {
	for _, section := range p.sections {
		if value := section.Key(name).String(); value != "" {
			return value
		}
	}
	return ""
}

// serviceEndpoint reads the endpoint_url that is indented under "s3 =" in the profile's services section.
func (p *profile) serviceEndpoint() string {
	for _, line := range p.config.Section("services " + p.value("services")).Key("s3").NestedValues() {
		if name, value, _ := strings.Cut(line, "="); strings.TrimSpace(name) == "endpoint_url" {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
