// The admin function changes feeds, subscriptions and tokens, and forks and merges.
package main

import (
	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/app/lambda"
	"github.com/sealfeed/sealfeed/shared/app/lambda/admin"
)

func main() { lambda.Start(app.Admin, admin.Handler) }
