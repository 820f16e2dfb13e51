package template

import (
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

type functionProperties struct {
	FunctionName string `yaml:"FunctionName"`
	Role         string `yaml:"Role"`
	MemorySize   int    `yaml:"MemorySize"`
	Timeout      int    `yaml:"Timeout"`
	Environment  struct {
		Variables map[string]string `yaml:"Variables"`
	} `yaml:"Environment"`
	EventInvokeConfig struct {
		DestinationConfig struct {
			OnFailure struct {
				Destination string `yaml:"Destination"`
			} `yaml:"OnFailure"`
		} `yaml:"DestinationConfig"`
	} `yaml:"EventInvokeConfig"`
	Events map[string]struct {
		Type       string  `yaml:"Type"`
		Properties trigger `yaml:"Properties"`
	} `yaml:"Events"`
}

// trigger has the properties of every kind of event, and of an event source mapping.
type trigger struct {
	Method         string   `yaml:"Method"`
	Path           string   `yaml:"Path"`
	Schedule       string   `yaml:"Schedule"`
	Queue          string   `yaml:"Queue"`
	EventSourceArn string   `yaml:"EventSourceArn"`
	FunctionName   string   `yaml:"FunctionName"`
	BatchSize      int      `yaml:"BatchSize"`
	ResponseTypes  []string `yaml:"FunctionResponseTypes"`
	ScalingConfig  struct {
		MaximumConcurrency int `yaml:"MaximumConcurrency"`
	} `yaml:"ScalingConfig"`
}

func (t trigger) queue(arn string) Queue {
	return Queue{
		ARN: arn, BatchSize: t.BatchSize, MaxConcurrency: t.ScalingConfig.MaximumConcurrency,
		PartialFailures: slices.Contains(t.ResponseTypes, "ReportBatchItemFailures"),
	}
}

func (r *resolver) function(id string) *Function {
	var p functionProperties
	r.decode(r.Globals.Function, &p)
	r.decode(r.Resources[id].Properties, &p)
	f := &Function{
		ID: id, Name: strings.ToLower(strings.TrimSuffix(id, "Function")), FunctionName: p.FunctionName,
		MemoryMB: p.MemorySize, TimeoutSeconds: p.Timeout, Env: p.Environment.Variables, Grants: r.grants(path.Base(p.Role)),
		OnFailure: p.EventInvokeConfig.DestinationConfig.OnFailure.Destination,
	}
	for _, event := range p.Events {
		switch t := event.Properties; event.Type {
		case "HttpApi":
			f.Routes = append(f.Routes, Route{t.Method, t.Path})
		case "SQS":
			f.Queues = append(f.Queues, t.queue(t.Queue))
		case "Schedule":
			f.Schedule = t.Schedule
		default:
			r.fail("%s: this %s event is not supported here", id, event.Type)
		}
	}
	return f
}

func (r *resolver) grants(roleID string) []Grant {
	var role struct {
		Policies []struct {
			PolicyDocument struct {
				Statement []map[string]oneOrMore `yaml:"Statement"`
			} `yaml:"PolicyDocument"`
		} `yaml:"Policies"`
	}
	r.decode(r.Resources[roleID].Properties, &role)
	var grants []Grant
	for _, policy := range role.Policies {
		for _, statement := range policy.PolicyDocument.Statement {
			if len(statement) != 3 || !slices.Equal(statement["Effect"], oneOrMore{"Allow"}) {
				r.fail("%s: only statements that allow an Action on a Resource are supported here", roleID)
			}
			for _, action := range statement["Action"] {
				for _, resource := range statement["Resource"] {
					grants = append(grants, Grant{action, resource})
				}
			}
		}
	}
	return grants
}

// oneOrMore is a string, or a list of them.
type oneOrMore []string

func (list *oneOrMore) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*list = oneOrMore{node.Value}
		return nil
	}
	return node.Decode((*[]string)(list))
}
