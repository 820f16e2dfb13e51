// Package lambda makes the Lambda functions' handlers from the variables that template.yaml sets.
// Starting a function makes no network call.
package lambda

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	awsstorage "github.com/sealfeed/sealfeed/shared/internal/storage/aws"
	"github.com/sealfeed/sealfeed/shared/internal/storage/aws/announce"
	"github.com/sealfeed/sealfeed/shared/internal/transport/lambdaevent"
)

// Config is what one function knows of its stack.
type Config struct {
	AWS       aws.Config
	Resources awsstorage.Resources
	App       app.Config
	Clock     storage.Clock

	MemoryBytes int64 // at which Lambda kills the function; 0 if unknown

	// The URLs of the ingest queue and of its dead letters, if the stack has them.
	IngestQueue, IngestDeadQueue string

	IcebergRole  string // the ARN of the role that the readers of Iceberg tables get
	GlueDatabase string // in which those tables are registered, if any
}

// ReadConfig reads a function's variables through getenv. Its logs go to out.
func ReadConfig(getenv func(string) string, out io.Writer) (Config, error) {
	var missing []string
	need := func(name string) string {
		if getenv(name) == "" {
			missing = append(missing, name)
		}
		return getenv(name)
	}
	var level slog.Level
	if err := level.UnmarshalText([]byte(cmp.Or(getenv("SEALFEED_LOG_LEVEL"), "INFO"))); err != nil {
		return Config{}, fmt.Errorf("SEALFEED_LOG_LEVEL: %w", err)
	}
	c := Config{
		// Lambda always gives credentials this way. The SDK's search for others would only add to
		// the size of the binary.
		AWS: aws.Config{
			Region: need("AWS_REGION"),
			Credentials: credentials.NewStaticCredentialsProvider(need("AWS_ACCESS_KEY_ID"),
				need("AWS_SECRET_ACCESS_KEY"), getenv("AWS_SESSION_TOKEN")),
		},
		Resources: awsstorage.Resources{
			Bucket: need("SEALFEED_BUCKET"),
			Table:  need("SEALFEED_TABLE"),
			Queues: awsstorage.Queues{
				SealURL: need("SEALFEED_SEAL_QUEUE"), UpkeepURL: need("SEALFEED_UPKEEP_QUEUE"), WakePrefix: need("SEALFEED_WAKE_PREFIX"),
				Dispatcher: getenv("SEALFEED_DISPATCHER"),
			},
		},
		App: app.Config{
			Backend:         "aws",
			Bucket:          getenv("SEALFEED_BUCKET"),
			Stack:           need("SEALFEED_STACK"),
			RootTokenSHA256: need("SEALFEED_TOKEN_SHA256"),
			AllowOrigins:    strings.FieldsFunc(getenv("SEALFEED_ALLOW_ORIGINS"), func(r rune) bool { return r == ',' }),
			AllowPush:       strings.FieldsFunc(getenv("SEALFEED_ALLOW_PUSH"), func(r rune) bool { return r == ',' }),
			Log:             slog.New(slog.NewJSONHandler(out, &slog.HandlerOptions{Level: level})),
			MetricsOut:      out,
			ReportTraffic:   getenv("SEALFEED_TRAFFIC_METRICS") == "true",
		},
		Clock:           storage.SystemClock{},
		IcebergRole:     getenv("SEALFEED_ICEBERG_ROLE"),
		GlueDatabase:    getenv("SEALFEED_GLUE_DATABASE"),
		IngestQueue:     getenv("SEALFEED_INGEST_QUEUE"),
		IngestDeadQueue: getenv("SEALFEED_INGEST_DEAD_QUEUE"),
	}
	if len(missing) > 0 {
		return Config{}, fmt.Errorf("missing from the environment: %s", strings.Join(missing, ", "))
	}
	if endpoint := cmp.Or(getenv("SEALFEED_ENDPOINT"), getenv("AWS_ENDPOINT_URL")); endpoint != "" {
		c.AWS.BaseEndpoint = &endpoint
	}
	if megabytes, err := strconv.ParseInt(getenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE"), 10, 64); err == nil {
		c.MemoryBytes = megabytes << 20
	}
	if c.MemoryBytes > 0 && c.MemoryBytes < 1<<30 { // The defaults assume 1 GiB or more.
		c.App.CacheBytes = c.MemoryBytes / 16
		c.App.Tuning.Compact.PackBytes = c.MemoryBytes / 16
	}
	if reader := getenv("SEALFEED_READER"); reader != "" {
		c.App.Reader = lambdaevent.Handler(awsstorage.Function(c.AWS, reader))
	}
	if bus := getenv("SEALFEED_EVENT_BUS"); bus != "" {
		c.App.Announce = announce.New(c.AWS, bus)
	}
	return c, nil
}

// Stack is Sealfeed on the resources of a deployed stack. Some of its handlers have packages of their own, so that the other
// functions do not link their libraries.
type Stack struct {
	Config Config
	App    *app.App
	Blobs  *awsstorage.Blobs
}

// New connects the logic to the resources.
func New(c Config) (*Stack, error) {
	blobs := awsstorage.NewBlobs(c.AWS, c.Resources.Bucket)
	a, err := app.New(storage.Ports{
		Blobs: blobs,
		Table: awsstorage.NewTable(c.AWS, c.Resources.Table),
		Queue: awsstorage.NewQueue(c.AWS, c.Resources.Queues),
		Clock: c.Clock,
		Rand:  storage.SystemRand{},
	}, c.App)
	if err != nil {
		return nil, err
	}
	return &Stack{Config: c, App: a, Blobs: blobs}, nil
}

// Start is a function's main: it serves Lambda's events with the handler of that kind, for ever.
// The caller names the kind so that the linker can leave the others out.
func Start(f app.Function, kind func(*Stack, app.Function) lambda.Handler) {
	stack, err := fromEnvironment(f)
	if err != nil {
		slog.New(slog.NewJSONHandler(os.Stdout, nil)).Error("cannot start", "function", f, "error", err)
		os.Exit(1)
	}
	// Go's collector knows nothing of Lambda's limit.
	if memory := stack.Config.MemoryBytes; memory > 0 {
		debug.SetMemoryLimit(memory * 8 / 10)
	}
	lambda.Start(kind(stack, f))
}

func fromEnvironment(f app.Function) (*Stack, error) {
	config, err := ReadConfig(os.Getenv, os.Stdout)
	if err != nil {
		return nil, err
	}
	config.App.Log = config.App.Log.With("function", f) // they all share one log group
	return New(config)
}
