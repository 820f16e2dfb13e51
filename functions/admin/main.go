// The admin function changes feeds, subscriptions and tokens, and forks and merges.
package main

import (
	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/app/lambda"
)

func main() { lambda.Start(app.Admin, (*lambda.Stack).Routes) }
