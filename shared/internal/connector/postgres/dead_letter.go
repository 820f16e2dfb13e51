package postgres

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// deadLetter is the value of the record that stands for a row which could not be stored.
type deadLetter struct {
	Table         string `json:"table"`
	Key           string `json:"key"`
	Error         string `json:"error"`
	LargestColumn string `json:"largest_column"`
	LargestBytes  int    `json:"largest_column_bytes"`
}

func (s *session) ensureDeadLetterFeed(ctx context.Context) error {
	feed := s.server.Feed(s.choice.DeadLetter)
	_, err := feed.Describe(ctx) // Making a feed needs the admin scope, even if it exists.
	if errors.Is(err, api.ErrFeedNotFound) {
		_, err = feed.Create(ctx, api.SettingsPatch{})
	}
	return err
}

// setAside records a row in the dead-letter feed, or refuses to go on if there is none. It does so before the table's
// feed moves past the row, under an idempotency key that a replay of the same occasion gives again.
func (s *session) setAside(ctx context.Context, m *mirrored, problem *unstorableError, version int64, occasion string) error {
	if storableKey(problem.key) {
		suppressed, err := m.feed.Erased(ctx, problem.key)
		if err != nil || len(suppressed) > 0 {
			m.summary.Suppressed += int64(len(suppressed))
			return err
		}
	}
	if s.choice.DeadLetter == "" {
		return refusef("the row of %s with the key %.200q cannot be stored: %w. Go past it with --dead-letter FEED, "+
			"or leave the column out with --ignore %s.%s --recopy %[4]s",
			m.name, problem.key, problem, quote(m.name.Schema, m.name.Name), problem.largestColumn)
	}
	key := fmt.Sprintf("%.*s", api.MaxKeyBytes, problem.key)
	value, err := json.Marshal(deadLetter{m.name.String(), key, problem.cause, problem.largestColumn, problem.largestBytes})
	if err != nil {
		return err
	}
	record := api.Record{
		Version: version, HasVersion: true, Form: api.JSON, Value: value,
		Headers: map[string]string{"sealfeed-feed": m.feed.Name(), "sealfeed-error": problem.Error()},
	}
	if storableKey(problem.key) {
		record.Key = problem.key
	}
	once := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %s %q %s", s.database.id, m.feed.Name(), problem.key, occasion)))
	_, err = s.server.Feed(s.choice.DeadLetter).Append(ctx, []api.Record{record}, client.IdempotencyKey(once), client.Sealed())
	if err != nil && !errors.Is(err, api.ErrIdempotencyConflict) { // A copy that starts again has a new version.
		return fmt.Errorf("append to the dead-letter feed %s: %w", s.choice.DeadLetter, err)
	}
	m.summary.DeadLetters++
	s.noticef("The row of %s with the key %.200q is not in the feed, and is recorded in %s: %v.",
		m.name, problem.key, s.choice.DeadLetter, problem)
	return nil
}
