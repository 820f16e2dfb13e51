package cursor_test

import (
	"encoding/base64"
	"errors"
	"net/url"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
)

func TestRoundTripAndDamage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := rapid.Int64Range(0, 1<<62)
		want := cursor.Cursor{
			Feed: "feed", Commit: api.CommitNum(number.Draw(t, "commit")), Offset: api.Offset(number.Draw(t, "offset")),
			Gen: number.Draw(t, "gen"), SubscriptionState: rapid.SliceOf(rapid.Byte()).Draw(t, "note"),
		}
		if mode := rapid.SampledFrom([]api.Mode{"", api.Dedup, api.Latest, api.Changes}).Draw(t, "mode"); mode != "" {
			want.Range = cursor.Range{Mode: mode, Since: want.Offset / 3, Lo: want.Offset / 2, Hi: want.Offset + 1, HiCommit: 4}
		}
		token := want.Position()
		got, err := cursor.Parse(token, "feed")
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); err != nil || diff != "" || url.QueryEscape(string(token)) != string(token) {
			t.Fatalf("%s: %v\n%s", token, err, diff)
		}
		i := rapid.IntRange(0, len(token)-1).Draw(t, "character")
		changed := []byte(token)
		changed[i] ^= 1
		for _, damaged := range []api.Position{api.Position(changed), token[:i]} {
			if _, err := cursor.Parse(damaged, "feed"); !errors.Is(err, api.ErrInvalidCursor) {
				t.Fatalf("%s for %s gave %v", damaged, token, err)
			}
		}
	})
}

func TestATokenWorksOnlyWhereItWasGiven(t *testing.T) {
	feed, stream := cursor.Cursor{Feed: "one"}.Position(), cursor.Stream{Feed: "one", Stream: 3}.Position()
	_, otherFeed := cursor.Parse(feed, "two")
	_, otherRoute := cursor.Parse(stream, "one")
	_, otherStream := cursor.ParseStream(stream, "one", 4)
	_, otherList := cursor.ParseListPosition(cursor.ListPosition{}.Token(cursor.KindDiff, "one"), cursor.KindHistory, "one", 0)
	for _, err := range []error{otherFeed, otherRoute, otherStream, otherList} {
		if !errors.Is(err, api.ErrInvalidCursor) {
			t.Errorf("got %v, want invalid_cursor", err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte{format.First, byte(cursor.KindFeed), 1, 'f', 1, 2, 0, 2, 0, 1, 9, 3})
	f.Fuzz(func(t *testing.T, content []byte) {
		token := api.Position(base64.RawURLEncoding.EncodeToString(frame.AppendChecksum(content, 0)))
		c, err := cursor.Parse(token, "f")
		if err != nil {
			if !errors.Is(err, api.ErrInvalidCursor) {
				t.Fatal(err)
			}
			return
		}
		if again, err := cursor.Parse(c.Position(), "f"); err != nil || !cmp.Equal(c, again) || c.InRange() && c.Offset >= c.Range.Hi {
			t.Fatalf("%+v came back as %+v, %v", c, again, err)
		}
	})
}
