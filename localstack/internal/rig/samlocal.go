package rig

import (
	"mime"
	"net/http"
	"slices"

	"github.com/aws/aws-lambda-go/lambda"
)

// SAMLocal is the ways in which `sam local start-api` differs from API Gateway. It decodes a request's
// body as UTF-8, and answers 502 if it cannot, unless the template lists its media type as binary.
// Some releases also answer 500 when a function marks an empty body as base64.
type SAMLocal struct{ BinaryMediaTypes []string }

// Gateway is like [Gateway], with those habits.
func (s SAMLocal) Gateway(handler lambda.Handler) http.Handler { return gatewayTo(handler, &s) }

func (s SAMLocal) isBinary(contentType string) bool {
	mediaType, _, _ := mime.ParseMediaType(contentType)
	return slices.Contains(s.BinaryMediaTypes, "*/*") || slices.Contains(s.BinaryMediaTypes, mediaType)
}
