package mirror

import "github.com/sealfeed/sealfeed/shared/internal/workgroup"

// Each calls do for some feeds, or what stands for them, a few at a time. It returns the first error once all have ended.
func Each[T any](items []T, do func(T) error) error {
	const atOnce = 8
	group := workgroup.New()
	group.SetLimit(atOnce)
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}
