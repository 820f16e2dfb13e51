package lambda_test

import (
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/sealfeed/sealfeed/shared/app/lambda"
)

var required = map[string]string{
	"AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": "local", "AWS_SECRET_ACCESS_KEY": "local",
	"SEALFEED_STACK": "s", "SEALFEED_BUCKET": "b", "SEALFEED_TABLE": "t", "SEALFEED_WAKE_PREFIX": "s_wake_",
	"SEALFEED_SEAL_QUEUE": "seal", "SEALFEED_UPKEEP_QUEUE": "upkeep", "SEALFEED_TOKEN_SHA256": strings.Repeat("0", 64),
}

func read(changes map[string]string) (lambda.Config, error) {
	env := maps.Clone(required)
	env["AWS_ENDPOINT_URL"] = "http://127.0.0.1:1"
	maps.Copy(env, changes)
	return lambda.ReadConfig(func(name string) string { return env[name] }, io.Discard)
}

// Above all, a function with no token's hash must not start open.
func TestAMissingVariableIsNamed(t *testing.T) {
	for name := range required {
		if _, err := read(map[string]string{name: ""}); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("without %s: %v", name, err)
		}
	}
}

func TestOptionalVariables(t *testing.T) {
	plain, err := read(nil)
	if err != nil || plain.App.Announce != nil || len(plain.App.AllowOrigins) != 0 || plain.App.Open {
		t.Errorf("by default: %+v, %v", plain.App, err)
	}
	full, err := read(map[string]string{
		"AWS_SESSION_TOKEN": "session", "SEALFEED_ENDPOINT": "http://127.0.0.1:2",
		"SEALFEED_EVENT_BUS": "default", "SEALFEED_ALLOW_ORIGINS": "https://a.example,https://b.example",
	})
	if err != nil {
		t.Fatal(err)
	}
	if full.App.Announce == nil || !slices.Equal(full.App.AllowOrigins, []string{"https://a.example", "https://b.example"}) {
		t.Errorf("got %+v", full.App)
	}
	if got := *full.AWS.BaseEndpoint; got != "http://127.0.0.1:2" {
		t.Errorf("the endpoint is %s", got)
	}
	if keys, err := full.AWS.Credentials.Retrieve(t.Context()); err != nil || keys.SessionToken != "session" {
		t.Errorf("the role's session token is %q, %v", keys.SessionToken, err)
	}
}

func TestASmallFunctionKeepsLessInMemory(t *testing.T) {
	const useDefault = 0
	for megabytes, want := range map[string]int64{"512": 32 << 20, "1024": useDefault, "1769": useDefault, "": useDefault} {
		c, err := read(map[string]string{"AWS_LAMBDA_FUNCTION_MEMORY_SIZE": megabytes})
		if err != nil || c.App.CacheBytes != want || c.App.Tuning.Compact.PackBytes != want {
			t.Errorf("with %q MB, the cache has %d bytes and a merged pack %d, want %d: %v",
				megabytes, c.App.CacheBytes, c.App.Tuning.Compact.PackBytes, want, err)
		}
	}
}
