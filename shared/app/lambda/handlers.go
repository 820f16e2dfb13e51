package lambda

import (
	"context"

	"github.com/aws/aws-lambda-go/lambda"

	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/internal/transport/lambdaevent"
)

// Routes serves f's share of the HTTP API.
func (s *Stack) Routes(f app.Function) lambda.Handler { return lambdaevent.HTTP(s.App.Handler(f)) }

// Jobs serves the messages and the schedule of the sealer, the janitor or the dispatcher.
func (s *Stack) Jobs(f app.Function) lambda.Handler { return s.JobTriggers(f) }

// JobTriggers is [Stack.Jobs] for a function that takes other events too.
func (s *Stack) JobTriggers(f app.Function) lambdaevent.Triggers {
	return lambdaevent.Triggers{
		Log:     s.Config.App.Log,
		Message: func(ctx context.Context, m lambdaevent.Message) error { return s.App.HandleJob(ctx, m.Body) },
		Job: func(ctx context.Context, body string) error {
			_ = s.App.HandleJob(ctx, body) // A failure has been logged and counted, and the schedule tries again.
			return nil
		},
		Schedule: func(ctx context.Context) error {
			// A failure has been logged and counted, and its work is still due. To report it as well
			// would add a dead letter every minute for one stuck feed.
			_ = s.App.RunSchedule(ctx, f)
			return nil
		},
	}
}
