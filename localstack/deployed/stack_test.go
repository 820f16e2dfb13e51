//go:build deploy

package deployed

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/sealfeed/sealfeed/localstack/internal/template"
	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/client"
)

const rootToken = "root-token"

var endpoint = os.Getenv("AWS_ENDPOINT_URL")

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// output runs a program, and returns what it printed to its standard output.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

// eventually waits for done, far longer than it should need. A schedule fires only once a minute.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !done(); time.Sleep(300 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for", what)
		}
	}
}

// release is one version's template, and its functions and command as built for this machine.
type release struct{ template, binaries string }

func build(t *testing.T, source string) release {
	r := release{filepath.Join(source, "template.yaml"), t.TempDir()}
	output(t, exec.Command("go", "build", "-C", source, "-buildvcs=false", "-tags", "lambda.norpc", "-ldflags=-s -w",
		"-o", r.binaries+"/", "./functions/...", "./cmd/sealfeed"))
	return r
}

// stack is a deployed stack, with a client and a folder to work in.
type stack struct {
	outputs struct {
		APIID                  string `json:"ApiId"`
		Bucket, IngestQueueURL string
	}
	release release
	url     string
	client  *client.Client
	dir     string
}

// deploy creates the stack of that name, or updates it. The arguments are those of deploy.py.
func deploy(t *testing.T, name string, r release, args ...string) *stack {
	python := os.Getenv("SEALFEED_PYTHON")
	if python == "" {
		t.Fatal("run these tests with `make test-deploy`")
	}
	s := &stack{release: r, dir: t.TempDir()}
	args = append([]string{"deploy.py", name, r.template, r.binaries, "RootTokenSha256=" + app.HashToken(rootToken)}, args...)
	if err := json.Unmarshal([]byte(output(t, exec.Command(python, args...))), &s.outputs); err != nil {
		t.Fatal(err)
	}
	// The emulator tells its gateways apart by a host name that no resolver knows.
	emulator := must(url.Parse(endpoint))(t)
	gateway := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(emulator)
		r.Out.Host = s.outputs.APIID + ".execute-api." + emulator.Host
	}})
	t.Cleanup(gateway.Close)
	s.url, s.client = gateway.URL, must(client.New(gateway.URL, client.WithToken(rootToken)))(t)
	t.Cleanup(s.client.Close)
	return s
}

// sh runs a script in which sealfeed talks to the stack.
func (s *stack) sh(t *testing.T, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = s.dir
	cmd.Env = append(os.Environ(), "PATH="+s.release.binaries+":"+os.Getenv("PATH"), "SEALFEED_URL="+s.url, "SEALFEED_TOKEN="+rootToken)
	return output(t, cmd)
}

func (s *stack) expect(t *testing.T, script, want string) {
	t.Helper()
	if got := s.sh(t, script); got != want {
		t.Errorf("%s printed\n%s\nwant\n%s", script, got, want)
	}
}

// await runs a script until it prints something.
func (s *stack) await(t *testing.T, script, part string) {
	t.Helper()
	eventually(t, script+" to print "+part, func() bool { return strings.Contains(s.sh(t, script), part) })
}

func (s *stack) upload(t *testing.T, key, content string) {
	must(buckets().PutObject(t.Context(), &s3.PutObjectInput{Bucket: &s.outputs.Bucket, Key: &key, Body: strings.NewReader(content)}))(t)
}

// download returns the object of the stack's bucket that has that s3:// URL.
func (s *stack) download(location string) ([]byte, error) {
	key := strings.TrimPrefix(location, "s3://"+s.outputs.Bucket+"/")
	object, err := buckets().GetObject(context.Background(), &s3.GetObjectInput{Bucket: &s.outputs.Bucket, Key: &key})
	if err != nil {
		return nil, err
	}
	defer object.Body.Close()
	return io.ReadAll(object.Body)
}

func buckets() *s3.Client {
	return s3.NewFromConfig(asUser(), func(o *s3.Options) { o.UsePathStyle = true })
}

// asUser has the credentials of the emulator's account, to which no policy applies.
func asUser() aws.Config {
	config := template.Emulator(endpoint)
	config.Credentials = credentials.NewStaticCredentialsProvider("test", "test", "")
	return config
}
