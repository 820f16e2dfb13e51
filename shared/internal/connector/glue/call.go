package glue

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/sealfeed/sealfeed/shared/api"
)

var errNotFound = errors.New("no such table or database")

// call makes one request, which the janitor's task repeats if it fails. Four calls do not earn Glue's SDK, which has hundreds.
func (d *Database) call(ctx context.Context, operation string, input request, output any) error {
	const timeout = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	req, err := d.signed(ctx, operation, input)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(req)
	if err != nil {
		return fmt.Errorf("%s in Glue: %w", operation, err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK && output == nil {
		return nil
	} else if response.StatusCode == http.StatusOK {
		return json.NewDecoder(response.Body).Decode(output)
	}
	var failure struct {
		Type    string `json:"__type"`
		Message string
	}
	_ = json.NewDecoder(response.Body).Decode(&failure) // Without it, the status must do.
	kind := cmp.Or(failure.Type[strings.LastIndexByte(failure.Type, '#')+1:], response.Status)
	cause := errors.New(failure.Message) // It may name accounts and roles, so only the log gets it.
	if kind == "EntityNotFoundException" {
		cause = errNotFound
	}
	return errors.Join(api.ErrUnavailable.Withf("Glue refused %s in the database %s, with %s", operation, d.name, kind), cause)
}

func (d *Database) signed(ctx context.Context, operation string, input request) (*http.Request, error) {
	body, err := json.Marshal(input)
	if err != nil {
		return nil, err
	}
	endpoint := "https://glue." + d.config.Region + ".amazonaws.com"
	if strings.HasPrefix(d.config.Region, "cn-") {
		endpoint += ".cn"
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, cmp.Or(aws.ToString(d.config.BaseEndpoint), endpoint), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/x-amz-json-1.1")
	req.Header.Set("X-Amz-Target", "AWSGlue."+operation)
	keys, err := d.config.Credentials.Retrieve(ctx)
	if err != nil {
		return nil, err
	}
	return req, signer.NewSigner().SignHTTP(ctx, keys, req, fmt.Sprintf("%x", sha256.Sum256(body)), "glue", d.config.Region, time.Now())
}
