// The worker runs the sealer, the janitor, the dispatcher and the importer's queue on a local stack, beside
// `sam local start-api`, which fires no triggers. `make sam-local` starts it.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/aws/aws-lambda-go/lambda"
	"golang.org/x/sync/errgroup"

	"github.com/sealfeed/sealfeed/localstack/internal/template"
	"github.com/sealfeed/sealfeed/localstack/internal/trigger"
	"github.com/sealfeed/sealfeed/shared/app"
	lambdaapp "github.com/sealfeed/sealfeed/shared/app/lambda"
	"github.com/sealfeed/sealfeed/shared/app/lambda/importer"
	"github.com/sealfeed/sealfeed/shared/app/lambda/janitor"
)

func main() {
	log.SetFlags(0)
	envFor := flag.String("env-for", "", "only print the file for `sam local --env-vars`, for containers that reach the emulator at this URL")
	flag.Parse()
	if err := run(*envFor); err != nil {
		log.Fatal(err)
	}
}

func run(envFor string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	endpoint := cmp.Or(os.Getenv("AWS_ENDPOINT_URL"), "http://127.0.0.1:4566")
	deployment, err := template.Local(ctx, endpoint, cmp.Or(os.Getenv("SEALFEED_STACK"), "sealfeed"))
	if err != nil {
		return err
	}
	stack, err := template.Load("template.yaml", deployment)
	if err != nil {
		return err
	}
	if envFor != "" {
		return printEnv(stack, envFor)
	}

	workers, ctx := errgroup.WithContext(ctx)
	for name, kind := range map[app.Function]func(*lambdaapp.Stack, app.Function) lambda.Handler{
		app.Sealer: (*lambdaapp.Stack).Jobs, app.Dispatcher: (*lambdaapp.Stack).Jobs,
		app.Janitor: janitor.Handler, app.Importer: importer.Handler,
	} {
		workers.Go(func() error {
			f := stack.Function(string(name))
			env := f.Environment(endpoint)
			config, err := lambdaapp.ReadConfig(func(name string) string { return env[name] }, os.Stderr)
			if err != nil {
				return err
			}
			config.App.MetricsOut = nil
			logic, err := lambdaapp.New(config)
			if err != nil {
				return err
			}
			return trigger.Run(ctx, deployment, f, kind(logic, name), config.App.Log)
		})
	}
	return workers.Wait()
}

// printEnv returns every variable's value, since SAM cannot work out references to resources.
func printEnv(stack *template.Stack, endpoint string) error {
	variables := map[string]map[string]string{}
	for _, f := range stack.Functions {
		f.Env["SEALFEED_ENDPOINT"] = endpoint
		if f.Env["SEALFEED_READER"] != "" {
			f.Env["SEALFEED_READER"] = "" // Under `sam local` one function cannot invoke another.
		}
		variables[f.ID] = f.Env
	}
	return json.NewEncoder(os.Stdout).Encode(variables)
}
