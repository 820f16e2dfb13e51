//go:build ui

package console_test

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// binaries is the folder for the sealfeed command, which is built when a test first needs it.
var binaries string

var buildCommand = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-ldflags=-s -w", "-o", binaries, "github.com/sealfeed/sealfeed/cmd/sealfeed").CombinedOutput()
})

func command(t *testing.T) string {
	t.Helper()
	if out, err := buildCommand(); err != nil {
		t.Fatalf("building the command: %v\n%s", err, out)
	}
	return filepath.Join(binaries, "sealfeed")
}

// shell runs a script in an empty folder, with the command on its PATH and the token in its environment.
func shell(t *testing.T, token, script string) (printed string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "/bin/sh", "-ec", script)
	cmd.Dir = t.TempDir()
	// Nothing listens on port 0, so a script that does not name its server fails, and reaches no other.
	cmd.Env = []string{"PATH=" + filepath.Dir(command(t)), "SEALFEED_URL=http://127.0.0.1:0", "SEALFEED_TOKEN=" + token}
	var remarks strings.Builder
	cmd.Stderr = &remarks
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s\ngave %v\n%s%s", script, err, out, &remarks)
	}
	return string(out)
}

// run runs a script against the site.
func (s *site) run(script string) (printed string) {
	s.t.Helper()
	return shell(s.t, s.token, "export SEALFEED_URL="+s.url+"\n"+script)
}

// load loads some lines of CSV. The flags may end in `|| true`.
func (s *site) load(feed, flags string, lines ...string) {
	s.t.Helper()
	path := filepath.Join(s.t.TempDir(), "rows.csv")
	if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		s.t.Fatal(err)
	}
	s.run("sealfeed load " + feed + " '" + path + "' " + flags)
}

// followAdvice runs the page's one suggestion as it is printed, and refreshes the page.
func (b *tab) followAdvice(token string) {
	b.t.Helper()
	b.expect(".command", "*")
	shell(b.t, token, b.texts(".command")[0])
	b.click("Refresh")
}

func TestAdviceRunsAsPrinted(t *testing.T) {
	s, b := newSite(t)
	b.open("#/subscriptions")
	b.followAdvice(s.token)
	b.expect(".state p", "A subscription is*", "To make one*")
	b.followAdvice(s.token)
	b.expect(rows, "orders-reader-*")

	s.call("PUT feeds/strict", `{"require_version":true}`)
	b.open("#/feeds/strict")
	b.followAdvice(s.token)
	b.expect(rows, "k1 | hello")
}

func TestAdviceFitsTheToken(t *testing.T) {
	s, b := newEmbeddedSite(t, "the-root-secret")
	b.signIn(s.newToken("read", "eu.*"))
	b.expect(".state > *", "No feeds that this token can see", "A feed is*", "To make a feed, you need a token with the admin scope.")

	admin := s.newToken("admin", "eu.*")
	b.click("Forget token")
	b.signIn(admin)
	b.expect(".state p:has(+ .command)", "To make a feed, put your token in SEALFEED_TOKEN and run:")
	b.followAdvice(admin)
	b.expect(firstCells, "eu.orders")

	s.call("PUT feeds/eu.empty", "")
	b.click("Forget token")
	b.signIn(s.newToken("read", "eu.*"))
	b.click("eu.empty")
	b.expect(".state > :last-child", "To append a record, you need a token with the append scope.")
	b.click("Subscriptions")
	b.expect(".state > :last-child", "To make one, you need a token with the consume scope.")
}

// newProcessSite returns a server in a process of its own, and a way to signal that.
func newProcessSite(t *testing.T, token string) (*site, func(syscall.Signal)) {
	cmd := exec.CommandContext(t.Context(), command(t), "serve", "--dir", t.TempDir(), "--listen", "127.0.0.1:0", "--token", token)
	cmd.Env = []string{"HOME=" + os.TempDir()}
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // The test's context has killed it.
	line, err := bufio.NewReader(stdout).ReadBytes('\n')
	if err != nil {
		t.Fatal(err)
	}
	s := &site{t: t, token: token}
	s.url = decode[struct {
		URL string `json:"url"`
	}](s, line).URL
	return s, func(signal syscall.Signal) {
		if err := cmd.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAFrozenServerTimesOut(t *testing.T) {
	s, signal := newProcessSite(t, "the-root-secret")
	s.seedPolicies()
	b := newTab(t, s.url)
	b.signIn(s.token)
	b.open("#/feeds/policies/records?tail=1")
	b.expect(".status", "Live at commit 3")

	signal(syscall.SIGSTOP)
	b.expect(".status", "Reconnecting: "+s.url[len("http://"):]+" did not answer in time")
	b.click("Refresh")
	b.expect(".problem :is(h2, .status, button)", "The server is not answering", "Reconnecting*", "Try again")
	b.look("timeout")
	signal(syscall.SIGCONT)
	b.expect(".status", "Live at commit 3")

	// The old view must go before the time-out takes its place.
	signal(syscall.SIGSTOP)
	const nextContent = `new Promise((resolve) => {
		const main = document.querySelector("main");
		new MutationObserver(() => resolve(main.textContent)).observe(main, {childList: true});
		document.getElementById("tabs-Table").click();
	})`
	if text := eval[string](b, nextContent); text != "Loading…" {
		t.Errorf("under the new URL the page first reads %.200q", text)
	}
	b.expect(stateTitle, "The server is not answering")
	signal(syscall.SIGCONT)
	b.click("Try again")
	b.expect(firstCells, "P-1001", "P-1002", "P-1003", "P-1005")

	signal(syscall.SIGSTOP)
	if text := eval[string](b, `document.getElementById("forget").click(), document.querySelector("main").textContent`); text != "Loading…" {
		t.Errorf("once the token is forgotten the page reads %.200q", text)
	}
	signal(syscall.SIGCONT)
	run(b, chromedp.Reload())
	b.expect("h1", "This server needs a token")
	b.press(s.token + kb.Enter)
	b.expect("h1", "policies")
}
