package template

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
)

// LocalToken is the root token of every local stack, and of the samples in events/.
const LocalToken = "local-token"

// Emulator configures the SDK for an AWS emulator, with credentials that AWS would refuse.
func Emulator(endpoint string) aws.Config {
	return aws.Config{
		Region: Region, BaseEndpoint: &endpoint,
		Credentials: credentials.NewStaticCredentialsProvider("local", "local", ""),
	}
}

// Local describes the stack that the init hook has made at endpoint.
func Local(ctx context.Context, endpoint, stack string) (Deployment, error) {
	// Emulators differ in their account's number, which is in a queue's URL.
	queue, err := sqs.NewFromConfig(Emulator(endpoint)).GetQueueUrl(ctx, &sqs.GetQueueUrlInput{QueueName: new(stack + "-seal")})
	if err != nil {
		return Deployment{}, fmt.Errorf("no stack %s at %s (`make localstack` makes it): %w", stack, endpoint, err)
	}
	return Deployment{
		Stack: stack, Endpoint: endpoint, Account: path.Base(path.Dir(*queue.QueueUrl)),
		Values: map[string]string{
			"RootTokenSha256": fmt.Sprintf("%x", sha256.Sum256([]byte(LocalToken))), "EnableIngestQueue": "true", "CommitEventBus": "default",
			"AllowPushTo": "127.0.0.1/32", "LogLevel": "DEBUG",
		},
	}, nil
}

// Environment is all the variables that f runs with, Lambda's own included, when AWS is at endpoint.
func (f *Function) Environment(endpoint string) map[string]string {
	env := map[string]string{
		"AWS_ENDPOINT_URL": endpoint, "AWS_REGION": Region, "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID": "local", "AWS_SECRET_ACCESS_KEY": "local",
		"AWS_LAMBDA_FUNCTION_MEMORY_SIZE": strconv.Itoa(f.MemoryMB), "AWS_LAMBDA_FUNCTION_TIMEOUT": strconv.Itoa(f.TimeoutSeconds),
	}
	maps.Copy(env, f.Env)
	return env
}
