package template

import (
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// document is a template before its functions (!Ref, !Sub and so on) are worked out.
type document struct {
	Parameters map[string]struct {
		Default string `yaml:"Default"`
	} `yaml:"Parameters"`
	Conditions map[string]yaml.Node `yaml:"Conditions"`
	Globals    struct {
		Function yaml.Node `yaml:"Function"`
	} `yaml:"Globals"`
	Resources map[string]struct {
		Type       string    `yaml:"Type"`
		Condition  string    `yaml:"Condition"`
		Properties yaml.Node `yaml:"Properties"`
	} `yaml:"Resources"`
}

// resolver works out the functions that template.yaml uses, and keeps the first error.
type resolver struct {
	document
	Deployment
	err error
}

func (r *resolver) fail(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

// decode resolves node and stores it in into.
func (r *resolver) decode(node yaml.Node, into any) {
	if node.IsZero() {
		return
	}
	if err := r.resolve(&node).Decode(into); err != nil {
		r.fail("%w", err)
	}
}

var placeholder = regexp.MustCompile(`\$\{[^}]+\}`)

// resolve returns a copy of node without functions, or nil for AWS::NoValue.
func (r *resolver) resolve(node *yaml.Node) *yaml.Node {
	switch node.Tag {
	case "!Ref", "!GetAtt":
		if node.Value == "AWS::NoValue" {
			return nil
		}
		return scalar(r.lookUp(node.Value))
	case "!Sub":
		return scalar(placeholder.ReplaceAllStringFunc(node.Value, func(s string) string { return r.lookUp(s[2 : len(s)-1]) }))
	case "!If":
		if r.holds(node.Content[0].Value) {
			return r.resolve(node.Content[1])
		}
		return r.resolve(node.Content[2])
	case "!Equals":
		return scalar(fmt.Sprint(r.resolve(node.Content[0]).Value == r.resolve(node.Content[1]).Value))
	case "!Not":
		return scalar(fmt.Sprint(r.resolve(node.Content[0]).Value != "true"))
	}
	if !strings.HasPrefix(node.Tag, "!!") {
		r.fail("line %d: %s is not supported here", node.Line, node.Tag)
	}
	resolved := *node
	resolved.Content = nil
	for _, child := range node.Content {
		if child = r.resolve(child); child != nil {
			resolved.Content = append(resolved.Content, child)
		} else if node.Kind == yaml.MappingNode {
			resolved.Content = resolved.Content[:len(resolved.Content)-1] // the key goes with its value
		}
	}
	return &resolved
}

func scalar(value string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: value} }

func (r *resolver) holds(condition string) bool {
	if condition == "" {
		return true
	}
	node, ok := r.Conditions[condition]
	if !ok {
		r.fail("there is no condition %s", condition)
	}
	return ok && r.resolve(&node).Value == "true"
}

// lookUp returns a parameter, a resource, or a resource's attribute after a dot.
func (r *resolver) lookUp(name string) string {
	switch name {
	case "AWS::StackName":
		return r.Stack
	case "AWS::AccountId":
		return r.Account
	case "AWS::Region":
		return Region
	case "AWS::Partition":
		return "aws"
	}
	if parameter, ok := r.Parameters[name]; ok {
		if value, ok := r.Values[name]; ok {
			return value
		}
		return parameter.Default
	}
	id, attribute, _ := strings.Cut(name, ".")
	resource, ok := r.Resources[id]
	if !ok || !r.holds(resource.Condition) {
		r.fail("%s is not in the stack", id)
		return ""
	}
	var own, arn string
	switch resource.Type {
	case "AWS::S3::Bucket":
		own = r.property(id, "BucketName")
		arn = "arn:aws:s3:::" + own
	case "AWS::DynamoDB::Table":
		own = r.property(id, "TableName")
		arn = r.ARN("dynamodb", "table/"+own)
	case "AWS::SQS::Queue":
		own = r.property(id, "QueueName")
		arn = r.ARN("sqs", own)
		if attribute == "" {
			return r.QueueURL(arn)
		}
	case "AWS::Serverless::Function":
		own, arn = id, r.ARN("lambda", "function:"+id) // CloudFormation would make a name out of the id
	case "AWS::IAM::Role":
		own, arn = id, "arn:aws:iam::"+r.Account+":role/"+id
	default: // nothing makes these locally, so the logical id will do
		return id
	}
	if attribute == "Arn" {
		return arn
	}
	return own
}

func (r *resolver) property(id, name string) (value string) {
	properties := r.Resources[id].Properties.Content
	for i := 0; i < len(properties); i += 2 {
		if properties[i].Value == name {
			return r.resolve(properties[i+1]).Value
		}
	}
	r.fail("%s has no %s", id, name)
	return ""
}
