// Package apitest is one black-box suite for every way of running Sealfeed. It knows a server only by its
// URL and root token, and holds each response to docs/openapi.yaml.
package apitest

import (
	"crypto/rand"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sealfeed/sealfeed/shared/client"
)

// Target is a running server. The suite makes feeds, subscriptions and tokens under random names.
// The server must be allowed to push to 127.0.0.1.
type Target struct {
	URL, Token string

	Slow  bool // its storage takes some 300 calls a second, so keep histories and races small
	Light bool // shrink the commit of 50,000 records, which is slow under the race detector
}

var scenarios = []struct {
	name string
	run  func(*session)
}{
	{"LargeCommit", largeCommit},
	{"LargestRecord", largestRecord},
	{"WorkedExample", workedExample},
	{"RandomHistories", randomHistories},
	{"RacingProducers", racingProducers},
	{"RacingSeals", racingSeals},
	{"RacingRepeats", racingRepeats},
	{"Linearizable", linearizable},
	{"Feeds", feeds},
	{"FeedDeletion", feedDeletion},
	{"IDOnEveryRoute", idOnEveryRoute},
	{"PinnedWork", pinnedWork},
	{"SealPending", sealPending},
	{"RecordForms", recordForms},
	{"AwkwardKeys", awkwardKeys},
	{"Encodings", encodings},
	{"AutoStream", autoStream},
	{"ExplicitStreams", explicitStreams},
	{"StreamExpiry", streamExpiry},
	{"StreamReads", streamReads},
	{"Idempotency", idempotency},
	{"Positions", positions},
	{"PagesKeepTheirRange", pagesKeepTheirRange},
	{"BadRequests", badRequests},
	{"BadRecords", badRecords},
	{"Limits", limits},
	{"FullStream", fullStream},
	{"Trim", trim},
	{"Compact", compact},
	{"Maintain", maintain},
	{"Forks", forks},
	{"Merge", merge},
	{"Table", table},
	{"Scan", scan},
	{"ScanWithASchema", scanWithASchema},
	{"ScanOfRecords", scanOfRecords},
	{"DiffValues", diffValues},
	{"LargestDiffValues", largestDiffValues},
	{"Revert", revert},
	{"RevertAfterATrim", revertAfterATrim},
	{"AfterWhatIsAcknowledged", afterWhatIsAcknowledged},
	{"RetentionKeepsATable", retentionKeepsATable},
	{"TimesThatNameAState", timesThatNameAState},
	{"NamesOfOtherFeeds", namesOfOtherFeeds},
	{"ExclusiveSources", exclusiveSources},
	{"Points", points},
	{"WhoMayUseASource", whoMayUseASource},
	{"SourcesInTheStatus", sourcesInTheStatus},
	{"Schemas", schemas},
	{"EveryWriterIsHeldToTheSchema", everyWriterIsHeldToTheSchema},
	{"ARevertTakesTheSchemaBack", aRevertTakesTheSchemaBack},
	{"WhoMayChangeASchema", whoMayChangeASchema},
	{"SchemaAgainstRacingAppends", schemaAgainstRacingAppends},
	{"AcksPassABlankCommit", acksPassABlankCommit},
	{"LoadsOfRows", loadsOfRows},
	{"LoadsOfRowsWithColumns", loadsOfRowsWithColumns},
	{"ChecksOfATable", checksOfATable},
	{"Reviews", reviews},
	{"StatusOfFeeds", statusOfFeeds},
	{"MergeByCell", mergeByCell},
	{"Sources", sources},
	{"BusinessDates", businessDates},
	{"DatesOfHeldLoads", datesOfHeldLoads},
	{"HistoryTable", historyTable},
	{"RacingDates", racingDates},
	{"Backups", backups},
	{"BackupsMendDamage", backupsMendDamage},
	{"PrunesTellFeedsApart", prunesTellFeedsApart},
	{"RestoresLeaveNoSubscriptionAhead", restoresLeaveNoSubscriptionAhead},
	{"RestoresRestartAges", restoresRestartAges},
	{"BadRestores", badRestores},
	{"Erasures", erasures},
	{"Suppression", suppression},
	{"AnErasureTakesAnySpellingOfAKey", anErasureTakesAnySpellingOfAKey},
	{"ErasureAfterATrim", erasureAfterATrim},
	{"ErasuresOutlastRestores", erasuresOutlastRestores},
	{"AnErasureOvertakesARestore", anErasureOvertakesARestore},
	{"ErasuresReachDeadLetters", erasuresReachDeadLetters},
	{"ErasuresNameOutputs", erasuresNameOutputs},
	{"BadErasures", badErasures},
	{"Subscriptions", subscriptions},
	{"Polls", polls},
	{"ThreeReceivers", threeReceivers},
	{"PushStates", pushStates},
	{"BadPushes", badPushes},
	{"LettersOfAReplacedSubscription", lettersOfAReplacedSubscription},
	{"SupersededLetters", supersededLetters},
	{"LettersThatStillExist", lettersThatStillExist},
	{"Transactions", transactions},
	{"TransactionsInAGroup", transactionsInAGroup},
	{"RacingTransactions", racingTransactions},
	{"BadTransactions", badTransactions},
	{"AccessToTransactions", accessToTransactions},
	{"IcebergCatalog", icebergCatalog},
	{"IcebergSettings", icebergSettings},
	{"IcebergPoints", icebergPoints},
	{"AccessToTheCatalog", accessToTheCatalog},
	{"Tokens", tokens},
	{"AccessToEveryRoute", accessToEveryRoute},
	{"AccessToEveryFeed", accessToEveryFeed},
	{"ServerInfo", serverInfo},
}

// Run runs the suite. When all of it has run, every route must have succeeded at least once.
func Run(t *testing.T, target Target) {
	spec := loadSpec(t)
	transport := &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}
	defer transport.CloseIdleConnections()

	var ran atomic.Int64
	t.Run("suite", func(t *testing.T) {
		for _, scenario := range scenarios {
			t.Run(scenario.name, func(t *testing.T) {
				t.Parallel()
				ran.Add(1)
				scenario.run(newSession(t, target, spec, transport))
			})
		}
	})
	if unused := spec.unused(); len(unused) > 0 && int(ran.Load()) == len(scenarios) && !t.Failed() {
		t.Errorf("these routes never succeeded: %s", strings.Join(unused, ", "))
	}
}

// session is one scenario's view of the server, through the Go client and through raw HTTP.
type session struct {
	*testing.T
	target    Target
	spec      *spec
	transport http.RoundTripper
	http      *http.Client
	client    *client.Client
}

func newSession(t *testing.T, target Target, spec *spec, transport http.RoundTripper) *session {
	s := &session{T: t, target: target, spec: spec, transport: transport}
	s.http = &http.Client{Transport: validator{t, spec, transport}}
	s.client = must(client.New(target.URL, client.WithToken(target.Token), client.WithHTTPClient(s.http)))(s)
	return s
}

// run runs a subtest.
func (s *session) run(name string, test func(*session)) {
	s.Run(name, func(t *testing.T) { test(newSession(t, s.target, s.spec, s.transport)) })
}

// as returns the session under another token, or under none.
func (s *session) as(token string) *session {
	target := s.target
	target.Token = token
	return newSession(s.T, target, s.spec, s.transport)
}

// scaled picks a size that suits the target.
func (s *session) scaled(fast, slow int) int {
	if s.target.Slow {
		return slow
	}
	return fast
}

func randomName() string { return "e2e-" + strings.ToLower(rand.Text()[:10]) }
