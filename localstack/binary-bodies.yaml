  # sam-local.sh adds this resource to its own copy of the template. `sam local` answers 502 to a body
  # that is not UTF-8, unless some API lists its media type as binary. An HTTP API has no such list.
  BinaryBodies:
    Type: AWS::Serverless::Api
    Properties:
      StageName: $default
      BinaryMediaTypes: ["*/*"]
      DefinitionBody: {swagger: "2.0", paths: {}}
