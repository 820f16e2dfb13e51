// The waiter function serves long polls. It is a function of its own so that parked
// polls can be kept from using up the concurrency that other requests need.
package main

import (
	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/app/lambda"
)

func main() { lambda.Start(app.Waiter, (*lambda.Stack).Routes) }
