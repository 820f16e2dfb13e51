// Package roundtrips counts rounds of storage calls, which are what an operation's latency on AWS
// is made of, without timing anything.
package roundtrips

import (
	"context"
	"sync"
	"testing/synctest"

	"github.com/sealfeed/sealfeed/shared/internal/storage/meter"
)

// Cost is what an operation used.
type Cost struct {
	meter.Totals
	Rounds int // the longest chain of calls in which each waited for the one before
}

// Measure runs operation, which must use ports from [meter.Meter] with the context it is given.
// It holds each call until the operation can get no further, and then lets all that are held go
// together: that is one round.
//
// Call it inside [synctest.Test]. It hangs if one goroutine waits for a mutex that another holds
// across a call, since synctest does not count that as blocked.
func Measure(ctx context.Context, operation func(context.Context)) Cost {
	var (
		arrived  = make(chan chan struct{})
		finished = make(chan struct{})
		rounds   int
		keeper   sync.WaitGroup
	)
	keeper.Go(func() {
		for {
			select {
			case first := <-arrived:
				rounds++
				synctest.Wait()
				for _, call := range append(waiting(arrived), first) {
					close(call)
				}
			case <-finished:
				return
			}
		}
	})
	ctx, counts := meter.Start(meter.WithGate(ctx, func() {
		released := make(chan struct{})
		select {
		case arrived <- released:
			<-released
		case <-finished:
		}
	}))
	func() {
		defer close(finished) // also if the operation fails its test
		operation(ctx)
	}()
	keeper.Wait()
	return Cost{Totals: counts.Totals(), Rounds: rounds}
}

// waiting takes the calls that are at the gate now.
func waiting(arrived <-chan chan struct{}) (calls []chan struct{}) {
	for {
		select {
		case call := <-arrived:
			calls = append(calls, call)
		default:
			return calls
		}
	}
}
