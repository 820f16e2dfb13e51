package api_test

import (
	"maps"
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
)

func TestALetterWithNoIDsDropsThoseOfAnEarlierOne(t *testing.T) {
	source := api.LetterSource{Feed: "raw", FeedID: "f1", Subscription: "clean", SubscriptionID: "s1"}
	first, err := source.Letter(api.Record{Key: "k", Offset: 7}, "bad")
	if err != nil || first.Headers[api.HeaderFeedID] != "f1" || first.Headers[api.HeaderSubscriptionID] != "s1" {
		t.Fatalf("the first letter has %v, and the error %v", first.Headers, err)
	}
	second, err := api.NewDeadLetter(first, "raw.dead", "repair", "worse")
	want := map[string]string{api.HeaderFeed: "raw.dead", api.HeaderSubscription: "repair", api.HeaderOffset: "0", api.HeaderError: "worse"}
	if err != nil || !maps.Equal(second.Headers, want) {
		t.Errorf("the second letter has %v, and the error %v; want %v", second.Headers, err, want)
	}
}
