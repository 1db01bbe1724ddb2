package testenv

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// An S3Server listens on loopback, and knows one user.
type S3Server struct {
	// Address is HOST:PORT, for plain HTTP.
	Address     string
	Key, Secret string
}

// S3 starts SeaweedFS for the length of a test, or skips it. The server has no buckets.
func S3(t testing.TB) S3Server {
	t.Helper()
	weed := Program(t, "weed")
	// The path of a socket must be shorter than that of t.TempDir may be.
	dir, err := os.MkdirTemp("", "s3") //nolint:usetesting
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()

	// The end of the test kills it, since a polite stop takes half a minute.
	command := exec.CommandContext(t.Context(), weed, "server", "-dir="+dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
		"-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=1024", "-volume.max=100",
		"-s3", "-s3.port.iceberg=0", "-filer.localSocket="+filepath.Join(dir, "filer.sock"), "-s3.localSocket="+filepath.Join(dir, "s3.sock"))
	services := []string{"s3", "master", "volume", "filer"}
	ports := freePorts(t, 2*len(services))
	for i, service := range services {
		command.Args = append(command.Args, fmt.Sprintf("-%s.port=%d", service, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", service, ports[2*i+1]))
		t.Cleanup(func() { os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", service, ports[2*i+1])) }) // no flag moves it
	}
	server := S3Server{Address: fmt.Sprint("127.0.0.1:", ports[0]), Key: rand.Text(), Secret: rand.Text()}
	command.Dir, command.Stdout, command.Stderr = dir, log, log
	command.Env = []string{
		"HOME=" + dir, "TMPDIR=" + dir, "AWS_EC2_METADATA_DISABLED=true", "AWS_ACCESS_KEY_ID=" + server.Key, "AWS_SECRET_ACCESS_KEY=" + server.Secret,
		// A young server waits for seconds before it adds any volume but the first.
		"WEED_MASTER_VOLUME_GROWTH_COPY_1=1",
	}
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() { _ = command.Wait(); close(ended) }()
	t.Cleanup(func() { <-ended })

	giveUp := time.AfterFunc(2*time.Minute, func() { _ = command.Process.Kill() })
	defer giveUp.Stop()
	for {
		if response, err := http.Get("http://" + server.Address + "/healthz"); err == nil {
			response.Body.Close()
			return server
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ended:
			text, _ := os.ReadFile(log.Name())
			t.Fatalf("weed did not start:\n%s", text)
		}
	}
}

// freePorts returns distinct ports that were free a moment ago.
func freePorts(t testing.TB, count int) (ports []int) {
	t.Helper()
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports
}
