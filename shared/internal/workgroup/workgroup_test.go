package workgroup_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

func TestEachStopsAtTheFirstError(t *testing.T) {
	failure, items := errors.New("failure"), []string{"a", "b", "c"}
	called := make([]string, len(items))
	err := workgroup.Each(t.Context(), items, 1, func(_ context.Context, i int, item string) error {
		called[i] = item
		if item == "b" {
			return failure
		}
		return nil
	})
	if !errors.Is(err, failure) || !slices.Equal(called, []string{"a", "b", ""}) {
		t.Errorf("got %v after the calls %q", err, called)
	}
}
