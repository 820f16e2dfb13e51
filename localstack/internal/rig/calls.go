package rig

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/http"
	"path"
	"strings"

	"github.com/sealfeed/sealfeed/localstack/internal/template"
)

// Need is a permission that a call needs: an IAM action on the resource with that ARN.
type Need struct{ Action, Resource string }

// needs tells what IAM would ask of a request. A request that it does not know is an error.
func needs(d template.Deployment, r *http.Request, body []byte) ([]Need, error) {
	if function := invokedFunction(r); function != "" {
		return []Need{{"lambda:InvokeFunction", d.ARN("lambda", "function:"+function)}}, nil
	}
	service, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	if strings.HasPrefix(string(body), "Action=AssumeRole&") {
		return nil, nil // The other role's trust policy decides.
	}
	if service == "" {
		return s3Needs(r, body)
	}
	var input struct {
		TableName, QueueURL, QueueName string
		TransactItems                  []map[string]struct{ TableName string }
		DatabaseName, Name             string
		TableInput                     struct{ Name string }
		Entries                        []struct{ EventBusName string }
	}
	if err := json.Unmarshal(body, &input); err != nil {
		return nil, err
	}
	var all []Need
	switch {
	case operation == "TransactWriteItems": // IAM knows only the writes inside
		for _, item := range input.TransactItems {
			for kind, write := range item {
				all = append(all, Need{"dynamodb:" + kind + "Item", d.ARN("dynamodb", "table/"+write.TableName)})
			}
		}
	case service == "DynamoDB_20120810":
		all = []Need{{"dynamodb:" + operation, d.ARN("dynamodb", "table/"+input.TableName)}}
	case service == "AmazonSQS":
		all = []Need{{"sqs:" + strings.TrimSuffix(operation, "Batch"), d.ARN("sqs", path.Base(input.QueueURL+input.QueueName))}}
	case service == "AWSGlue":
		table := "table/" + input.DatabaseName + "/" + input.Name + input.TableInput.Name
		for _, resource := range []string{"catalog", "database/" + input.DatabaseName, table} {
			all = append(all, Need{"glue:" + operation, d.ARN("glue", resource)})
		}
	case operation == "PutEvents":
		for _, entry := range input.Entries {
			all = append(all, Need{"events:PutEvents", d.ARN("events", "event-bus/"+entry.EventBusName)})
		}
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("unknown call %s.%s", service, operation)
	}
	return all, nil
}

func s3Needs(r *http.Request, body []byte) ([]Need, error) {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	bucket = "arn:aws:s3:::" + bucket
	query := r.URL.Query()
	query.Del("x-id") // the SDK's own label
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	switch {
	case key == "" && reads && query.Has("list-type"):
		return []Need{{"s3:ListBucket", bucket}}, nil
	case key == "" && r.Method == http.MethodPost && query.Has("delete"):
		var input struct {
			Keys []string `xml:"Object>Key"`
		}
		err := xml.Unmarshal(body, &input)
		var all []Need
		for _, key := range input.Keys {
			all = append(all, Need{"s3:DeleteObject", bucket + "/" + key})
		}
		return all, err
	case key == "":
	case reads && len(query) == 1 && query.Has("versionId"):
		return []Need{{"s3:GetObjectVersion", bucket + "/" + key}}, nil
	case len(query) > 0:
	case reads:
		// S3 also asks for ListBucket before it admits that an object is missing, as any may be.
		return []Need{{"s3:GetObject", bucket + "/" + key}, {"s3:ListBucket", bucket}}, nil
	case r.Method == http.MethodPut:
		return []Need{{"s3:PutObject", bucket + "/" + key}}, nil
	case r.Method == http.MethodDelete:
		return []Need{{"s3:DeleteObject", bucket + "/" + key}}, nil
	}
	return nil, fmt.Errorf("unknown call %s %s", r.Method, r.URL)
}
