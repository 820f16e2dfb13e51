package lambda

import (
	"github.com/sealfeed/sealfeed/shared/app"
	awsstorage "github.com/sealfeed/sealfeed/shared/internal/storage/aws"
)

// These three are for a handler that has a package of its own, so that the other functions do not link its libraries.

// Config returns what the function knows of its stack.
func (s *Stack) Config() Config { return s.config }

// App returns the logic.
func (s *Stack) App() *app.App { return s.app }

// Blobs returns the stack's bucket.
func (s *Stack) Blobs() *awsstorage.Blobs { return s.blobs }
