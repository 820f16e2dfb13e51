package keylock_test

import (
	"slices"
	"testing"
	"testing/synctest"

	"github.com/sealfeed/sealfeed/shared/internal/keylock"
)

func TestWaitersGetTheLockInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var locks keylock.Map[string]
		unlock, _ := locks.TryLock("key")
		var order []int
		for i := range 5 {
			go func() {
				if unlock, err := locks.Lock(t.Context(), "key"); err == nil {
					order = append(order, i)
					unlock()
				}
			}()
			synctest.Wait()
		}
		if _, free := locks.TryLock("another key"); !free {
			t.Error("one key's lock blocks another's")
		}
		unlock()
		synctest.Wait()
		if !slices.Equal(order, []int{0, 1, 2, 3, 4}) {
			t.Errorf("they got it in the order %v", order)
		}
	})
}
