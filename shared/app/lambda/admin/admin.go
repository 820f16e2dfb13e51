// Package admin is the admin function's handler. It is apart from package lambda so that no other function links STS.
package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/sealfeed/sealfeed/shared/app"
	lambdaapp "github.com/sealfeed/sealfeed/shared/app/lambda"
	"github.com/sealfeed/sealfeed/shared/internal/engine/iceberg"
	awsstorage "github.com/sealfeed/sealfeed/shared/internal/storage/aws"
	"github.com/sealfeed/sealfeed/shared/internal/transport/httpapi"
)

// Handler serves the function's routes, and sends the readers of Iceberg tables to the bucket.
func Handler(s *lambdaapp.Stack, f app.Function) lambda.Handler {
	config := s.Config
	s.App.VendWith(vendor{config: config, sts: sts.NewFromConfig(awsstorage.Tune(config.AWS))}.credentials)
	return s.Routes(f)
}

type vendor struct {
	config lambdaapp.Config
	sts    *sts.Client
}

// credentials takes on the readers' role, which may get the files of any table, under a policy that allows only those of one.
func (v vendor) credentials(ctx context.Context, prefix, reader string) (httpapi.Credentials, error) {
	const longestSessionName = 64
	role, err := arn.Parse(v.config.IcebergRole)
	if err != nil {
		return httpapi.Credentials{}, fmt.Errorf("SEALFEED_ICEBERG_ROLE: %w", err)
	}
	type statement struct{ Effect, Action, Resource string }
	files := fmt.Sprintf("arn:%s:s3:::%s/%s*", role.Partition, v.config.Resources.Bucket, prefix)
	policy, _ := json.Marshal(struct { // It holds only strings.
		Version   string
		Statement []statement
	}{"2012-10-17", []statement{{"Allow", "s3:GetObject", files}}})
	session := "token-" + cmp.Or(reader, "root") // CloudTrail shows it.
	out, err := v.sts.AssumeRole(ctx, &sts.AssumeRoleInput{
		RoleArn: &v.config.IcebergRole, RoleSessionName: new(session[:min(len(session), longestSessionName)]),
		Policy: new(string(policy)), DurationSeconds: new(int32(iceberg.CredentialLife / time.Second)),
	})
	if err != nil {
		return httpapi.Credentials{}, fmt.Errorf("assume the role of Iceberg's readers: %w", err)
	}
	keys := out.Credentials
	return httpapi.Credentials{
		KeyID: aws.ToString(keys.AccessKeyId), Secret: aws.ToString(keys.SecretAccessKey), Token: aws.ToString(keys.SessionToken),
		Expires: aws.ToTime(keys.Expiration), Region: v.config.AWS.Region, Endpoint: aws.ToString(v.config.AWS.BaseEndpoint),
	}, nil
}
