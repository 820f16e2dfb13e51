package rig

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sealfeed/sealfeed/localstack/internal/template"
)

func TestAuditFindsWhatIsMissingAndWhatIsSpare(t *testing.T) {
	d := template.Deployment{Account: "1"}
	f := &template.Function{Name: "f", Grants: []template.Grant{
		{Action: "s3:PutObject", Resource: "arn:aws:s3:::b/feeds/*/wal/*"},
		{Action: "s3:GetObject", Resource: "arn:aws:s3:::b/feeds/*"},
		{Action: "dynamodb:PutItem", Resource: d.ARN("dynamodb", "table/t")},
		{Action: "dynamodb:*", Resource: "*"},
		{Action: "sqs:SendMessage", Resource: d.ARN("sqs", "q")},
	}}
	audit := newAudit([]*template.Function{f})
	for _, c := range []struct {
		method, path, target, body string
		allowed                    bool
	}{
		{http.MethodPut, "/b/feeds/x/wal/y?x-id=PutObject", "", "", true},
		{http.MethodPut, "/b/feeds/x/pack/y", "", "", false},
		{http.MethodGet, "/b/feeds/x", "", "", false},
		{http.MethodPost, "/b?delete", "", `<Delete><Object><Key>feeds/x</Key></Object></Delete>`, false},
		{
			http.MethodPost, "/", "DynamoDB_20120810.TransactWriteItems",
			`{"TransactItems": [{"Put": {"TableName": "t"}}, {"ConditionCheck": {"TableName": "t"}}]}`, false,
		},
		{http.MethodPost, "/", "AmazonSQS.SendMessage", `{"QueueUrl": "http://127.0.0.1/1/q2"}`, false},
	} {
		r := httptest.NewRequest(c.method, c.path, nil)
		r.Header.Set("X-Amz-Target", c.target)
		all, err := needs(d, r, []byte(c.body))
		if got := audit.allow(f, all...); err != nil || got != c.allowed {
			t.Errorf("%+v: allowed is %v, %v", c, got, err)
		}
	}
	if diff := cmp.Diff([]string{
		"f: dynamodb:ConditionCheckItem on arn:aws:dynamodb:us-east-1:1:table/t",
		"f: s3:DeleteObject on arn:aws:s3:::b/feeds/x",
		"f: s3:ListBucket on arn:aws:s3:::b",
		"f: s3:PutObject on arn:aws:s3:::b/feeds/x/pack/y",
		"f: sqs:SendMessage on arn:aws:sqs:us-east-1:1:q2",
	}, audit.Denied()); diff != "" {
		t.Error("denied:", diff)
	}
	if diff := cmp.Diff([]string{"f: *", "f: arn:aws:sqs:us-east-1:1:q", "f: dynamodb:*", "f: sqs:SendMessage"}, audit.Unused()); diff != "" {
		t.Error("unused:", diff)
	}
	if all, err := needs(d, httptest.NewRequest(http.MethodPut, "/b/feeds/x?tagging", nil), nil); err == nil {
		t.Errorf("a call that is not known passed for %v", all)
	}
}
