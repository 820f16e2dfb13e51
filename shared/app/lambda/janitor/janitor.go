// Package janitor is the janitor function's handler. It is apart from package lambda so that no other function links
// the writers of Iceberg's files.
package janitor

import (
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/sealfeed/sealfeed/shared/app"
	lambdaapp "github.com/sealfeed/sealfeed/shared/app/lambda"
	"github.com/sealfeed/sealfeed/shared/app/lambda/importer"
	"github.com/sealfeed/sealfeed/shared/internal/connector/glue"
	"github.com/sealfeed/sealfeed/shared/internal/engine/iceberg/refresh"
)

// Handler serves the janitor's messages and its schedule.
func Handler(s *lambdaapp.Stack, f app.Function) lambda.Handler {
	var options refresh.Options
	if config := s.Config; config.GlueDatabase != "" {
		options.Registry = glue.New(config.AWS, config.GlueDatabase)
	}
	refresh.Install(s.App.Engine, options)
	return importer.JobsAndInbox(s, f)
}
