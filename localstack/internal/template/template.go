// Package template reads what template.yaml would deploy, so that the local tools and the tests
// take routes, variables, triggers and policies from the same place as AWS does.
package template

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Region is where every local stack is.
const Region = "us-east-1"

const day = 24 * 60 * 60

// Deployment is where, and with what parameters, a template is deployed.
type Deployment struct {
	Stack, Account string
	Endpoint       string            // of the AWS emulator
	Values         map[string]string // of the parameters that are not at their defaults
}

// ARN names a regional resource of the deployment's account.
func (d Deployment) ARN(service, resource string) string {
	return fmt.Sprintf("arn:aws:%s:%s:%s:%s", service, Region, d.Account, resource)
}

// QueueURL returns the URL of the queue with that ARN.
func (d Deployment) QueueURL(arn string) string {
	return d.Endpoint + "/" + d.Account + "/" + arn[strings.LastIndex(arn, ":")+1:]
}

// Stack is a deployed template.
type Stack struct {
	Deployment
	Functions        []*Function
	Rules            []Rule // but for those that SAM makes for schedules
	Alarms           []Alarm
	QueueDays        map[string]int // how long each queue keeps a message, by its logical id
	Types            map[string]int // how many resources there are of each type
	BinaryMediaTypes []string       // of any REST API; only `make sam-local` adds one
}

// Function is a Lambda function and all that invokes it.
type Function struct {
	ID             string // its logical id, such as IngestFunction
	Name           string // its folder under functions/
	FunctionName   string // only if the template gives it one
	MemoryMB       int
	TimeoutSeconds int
	Env            map[string]string
	Grants         []Grant // of its role's own policy
	Routes         []Route
	Queues         []Queue
	Schedule       string // such as "rate(1 minute)"
	OnFailure      string // the ARN of the queue that gets an asynchronous event that fails
}

// Route is a route of the HTTP API. The zero Route is $default.
type Route struct{ Method, Path string }

// Queue is an SQS trigger.
type Queue struct {
	ARN             string
	BatchSize       int
	MaxConcurrency  int // 0 for no limit
	PartialFailures bool
}

// Grant allows one action on the resources that match a pattern.
type Grant struct{ Action, Resource string }

// Rule is an EventBridge rule.
type Rule struct {
	Bus   string `yaml:"EventBusName"`
	State string `yaml:"State"`
}

// Alarm is what a CloudWatch alarm watches.
type Alarm struct {
	Namespace  string `yaml:"Namespace"`
	Metric     string `yaml:"MetricName"`
	Dimensions []struct {
		Name  string `yaml:"Name"`
		Value string `yaml:"Value"`
	} `yaml:"Dimensions"`
}

// Function returns the function of that name, or nil.
func (s *Stack) Function(name string) *Function {
	for _, f := range s.Functions {
		if f.Name == name {
			return f
		}
	}
	return nil
}

// Load reads the template at path.
func Load(path string, d Deployment) (*Stack, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	r := &resolver{Deployment: d}
	if err := yaml.Unmarshal(text, &r.document); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	stack := &Stack{Deployment: d, Types: map[string]int{}, QueueDays: map[string]int{}}
	var mappings []trigger
	for _, id := range slices.Sorted(maps.Keys(r.Resources)) {
		resource := r.Resources[id]
		if !r.holds(resource.Condition) {
			continue
		}
		stack.Types[resource.Type]++
		switch resource.Type {
		case "AWS::Serverless::Function":
			stack.Functions = append(stack.Functions, r.function(id))
		case "AWS::Lambda::EventSourceMapping":
			var mapping trigger
			r.decode(resource.Properties, &mapping)
			mappings = append(mappings, mapping)
		case "AWS::Serverless::Api":
			var api struct {
				BinaryMediaTypes []string `yaml:"BinaryMediaTypes"`
			}
			r.decode(resource.Properties, &api)
			stack.BinaryMediaTypes = append(stack.BinaryMediaTypes, api.BinaryMediaTypes...)
		case "AWS::SQS::Queue":
			queue := struct {
				Seconds int `yaml:"MessageRetentionPeriod"`
			}{4 * day}
			r.decode(resource.Properties, &queue)
			stack.QueueDays[id] = queue.Seconds / day
		case "AWS::Events::Rule":
			var rule Rule
			r.decode(resource.Properties, &rule)
			stack.Rules = append(stack.Rules, rule)
		case "AWS::CloudWatch::Alarm":
			var alarm Alarm
			r.decode(resource.Properties, &alarm)
			stack.Alarms = append(stack.Alarms, alarm)
		}
	}
	for _, f := range stack.Functions {
		for _, mapping := range mappings {
			if mapping.FunctionName == f.ID {
				f.Queues = append(f.Queues, mapping.queue(mapping.EventSourceArn))
			}
		}
	}
	if r.err != nil {
		return nil, fmt.Errorf("%s: %w", path, r.err)
	}
	return stack, nil
}
