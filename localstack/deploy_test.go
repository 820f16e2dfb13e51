package localstack_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sealfeed/sealfeed/shared/app"
)

// withFakeSAM prepares a run of make in which sam is that script. The script finds its own folder in
// $DIR, and each call's arguments are added to the file "calls" there.
func withFakeSAM(t *testing.T, script string, args ...string) (cmd *exec.Cmd, dir string) {
	dir = t.TempDir()
	script = "#!/bin/sh\nDIR=$(dirname \"$0\")\necho \"$*\" >>\"$DIR/calls\"\n" + script
	check(t, os.WriteFile(filepath.Join(dir, "sam"), []byte(script), 0o755))
	check(t, os.WriteFile(filepath.Join(dir, "calls"), nil, 0o644))
	cmd = exec.Command("make", append([]string{"--no-print-directory", "-C", ".."}, args...)...)
	cmd.Env = append(os.Environ(), "MAKEFLAGS=", "PATH="+dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	return cmd, dir
}

const fakeCloud = `
url=https://a1b2.execute-api.eu-west-1.amazonaws.com
case "$1 $CLOUD" in
"list expired") echo "Error: The security token included in the request is expired" >&2; exit 1 ;;
"list exists" | "list refuses-update") ;;
"list rolled-back") echo "Error: Outputs do not exist for the input stack $4 on Cloudformation in the region eu-west-1" >&2; exit 1 ;;
"deploy rolled-back") echo "Error: Stack is in ROLLBACK_COMPLETE state and can not be updated." >&2; exit 1 ;;
list*) [ -e "$DIR/deployed" ] ||
  { echo "Error: The input stack $4 does not exist on Cloudformation in the region eu-west-1" >&2; exit 1; } ;;
"deploy refuses"*) exit 1 ;;
deploy*) touch "$DIR/deployed"; exit ;;
*) exit ;;
esac
echo "[{\"OutputKey\": \"Url\", \"OutputValue\": \"$url\"}]"
`

func TestDeploy(t *testing.T) {
	const url = "export SEALFEED_URL=https://a1b2.execute-api.eu-west-1.amazonaws.com\n"
	const cure = "sam delete --stack-name sealfeed\n"
	for name, c := range map[string]struct {
		args          []string
		says, passes  string
		token, deploy bool
	}{
		"a new stack gets a token":  {args: nil, says: url, passes: "--stack-name sealfeed ", token: true, deploy: true},
		"an update keeps the token": {args: []string{"CLOUD=exists"}, says: url, deploy: true},
		"rotation":                  {args: []string{"CLOUD=exists", "ROTATE=1"}, says: url, token: true, deploy: true},
		"parameters": {
			args: []string{"STACK=orders", "PARAMS=AllowedOrigins=* BackupDays=35"},
			says: url, passes: " AllowedOrigins=* BackupDays=35\n", token: true, deploy: true,
		},
		"a failed deployment shows no token": {args: []string{"CLOUD=refuses"}, says: cure, deploy: true},
		"a rerun after a failed first try":   {args: []string{"CLOUD=rolled-back"}, says: cure, deploy: true},
		"a failed update":                    {args: []string{"CLOUD=refuses-update"}, says: "the update of sealfeed failed", deploy: true},
		"a failed look-up changes nothing":   {args: []string{"CLOUD=expired"}, says: "is expired"},
		"a name that no bucket can have":     {args: []string{"STACK=Orders"}, says: "STACK=Orders goes into the bucket's name"},
		"ROTATE is not guessed at":           {args: []string{"CLOUD=exists", "ROTATE=no"}, says: "use ROTATE=1"},
	} {
		t.Run(name, func(t *testing.T) {
			cmd, dir := withFakeSAM(t, fakeCloud, append([]string{"deploy"}, c.args...)...)
			out, err := cmd.CombinedOutput()
			calls := string(must(os.ReadFile(filepath.Join(dir, "calls")))(t))
			if (err == nil) != (c.says == url) || !strings.Contains(string(out), c.says) {
				t.Errorf("want %q, got %v:\n%s", c.says, err, out)
			}
			if c.says != cure && strings.Contains(string(out), "sam delete") {
				t.Errorf("it advises deleting the stack:\n%s", out)
			}
			if strings.Contains(calls, "\nbuild --build-in-source\ndeploy ") != c.deploy || !strings.Contains(calls, c.passes) {
				t.Errorf("sam was called so:\n%s", calls)
			}
			token := regexp.MustCompile(`export SEALFEED_TOKEN=(\w{64})\n`).FindStringSubmatch(string(out))
			switch {
			case (token != nil) != c.token:
				t.Errorf("a token is wanted: %v, but:\n%s", c.token, out)
			case token != nil && (strings.Contains(calls, token[1]) || !strings.Contains(calls, "RootTokenSha256="+app.HashToken(token[1]))):
				t.Errorf("sam must get the hash of %s and nothing more:\n%s", token[1], calls)
			case token == nil && err == nil && strings.Contains(calls, "RootTokenSha256"):
				t.Errorf("the hash was replaced:\n%s", calls)
			}
		})
	}
}
