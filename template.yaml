AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Sealfeed, a commit-oriented stream store on S3 and DynamoDB

# Deploy with `make deploy`; docs/guides/deploy.md explains the parameters and the costs.
# The stack's name goes into the bucket's, so it must be in lower case and at most 32 characters.

Parameters:
  RootTokenSha256:
    Type: String
    NoEcho: true
    AllowedPattern: "[0-9a-f]{64}"
    ConstraintDescription: must be a SHA-256 in lower-case hex, not the token itself
    Description: SHA-256 of the root token, in hex. `make deploy` makes both.
  AllowedOrigins:
    Type: String
    Default: ""
    AllowedPattern: "((\\*|https?://[^,/ ]+)(,https?://[^,/ ]+)*)?"
    ConstraintDescription: must be *, or origins such as https://app.example with commas between and no paths
    Description: Origins whose pages may call the API, with commas between, or *.
  CommitEventBus:
    Type: String
    Default: ""
    AllowedPattern: "[A-Za-z0-9._-]{0,256}"
    ConstraintDescription: must be the name of a bus, not its ARN
    Description: Name of an existing EventBridge bus, such as default, on which to announce each commit.
  AllowPushTo:
    Type: String
    Default: ""
    AllowedPattern: "([0-9a-fA-F.:]+/[0-9]{1,3}(,[0-9a-fA-F.:]+/[0-9]{1,3})*)?"
    ConstraintDescription: must be networks such as 203.0.113.0/24, with commas between
    Description: Networks that webhooks may be in, by http too. Otherwise a push goes only by https to public addresses.
  EnableIngestQueue:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Add an SQS queue whose messages are appended to feeds.
  IngestBatchSeconds:
    Type: Number
    Default: 2
    MinValue: 0
    MaxValue: 300
    Description: How long Lambda gathers the ingest queue's messages, so that a feed's are stored together. 0 does not wait.
  EnableAppendUrl:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Add a function URL that takes appends without the gateway, and so without its charge or its rate limit.
  GlueDatabase:
    Type: String
    Default: ""
    AllowedPattern: "[a-z0-9_]{0,252}"
    ConstraintDescription: must be the name of a database, of a-z, 0-9 and _
    Description: Name of an existing Glue database in which to register the feeds' Iceberg tables, for Athena.
  MaxMemoryMB:
    Type: Number
    Default: 1769 # one whole vCPU
    AllowedValues: [512, 1024, 1769]
    Description: The most memory that a function gets. Lower it only if the account's quota refuses more, as a new account's may.
  RequestRateLimit:
    Type: Number
    Default: 1000
    MinValue: 1
    Description: Requests a second that the gateway lets through to each route, and the size of a burst.
  WaiterConcurrency:
    Type: Number
    Default: 0
    MinValue: 0
    Description: Concurrency reserved for long polls, which is also the most that can wait at once. 0 reserves none.
  JanitorConcurrency:
    Type: Number
    Default: 4
    MinValue: 2
    MaxValue: 1000
    Description: How many inbox files and jobs of upkeep are worked on at once. It is a limit, and reserves nothing.
  ImporterConcurrency:
    Type: Number
    Default: 2
    MinValue: 2
    MaxValue: 1000
    Description: How many batches of the ingest queue are appended at once. It is a limit, and reserves nothing.
  BackupDays:
    Type: Number
    Default: 7
    MinValue: 1
    MaxValue: 35
    Description: How far back the table and the bucket can be restored.
  LogRetentionDays:
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653]
    Description: How long logs are kept.
  LogLevel:
    Type: String
    Default: INFO
    AllowedValues: [INFO, DEBUG]
    Description: DEBUG adds a line for each request that succeeds.
  AlarmEmail:
    Type: String
    Default: ""
    Description: An address to subscribe to the alarms' topic.
  DetailedMonitoring:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Add a dashboard, metrics of traffic, the gateway's access log, and alarms of their own for 5xx answers, pushes and late feeds.

Conditions:
  Announces: !Not [!Equals [!Ref CommitEventBus, ""]]
  HasIngestQueue: !Equals [!Ref EnableIngestQueue, "true"]
  GathersMessages: !Not [!Equals [!Ref IngestBatchSeconds, 0]]
  HasAppendUrl: !Equals [!Ref EnableAppendUrl, "true"]
  UsesGlue: !Not [!Equals [!Ref GlueDatabase, ""]]
  SmallFunctions: !Equals [!Ref MaxMemoryMB, 512]
  ReservesWaiters: !Not [!Equals [!Ref WaiterConcurrency, 0]]
  MailsAlarms: !Not [!Equals [!Ref AlarmEmail, ""]]
  Detailed: !Equals [!Ref DetailedMonitoring, "true"]

Globals:
  Function:
    CodeUri: . # the whole module: `sam build` runs make/aws.mk in a copy of this folder
    Handler: bootstrap
    Runtime: provided.al2023
    Architectures: [arm64]
    MemorySize: !If [SmallFunctions, 512, 1024]
    Timeout: 29 # above the longest poll, below the gateway's 30 s
    # Lambda's own three lines for each invocation are left out, unless it fails. The functions filter theirs.
    LoggingConfig: {LogGroup: !Ref Logs, LogFormat: JSON, SystemLogLevel: WARN, ApplicationLogLevel: DEBUG}
    Environment:
      Variables:
        SEALFEED_STACK: !Ref AWS::StackName
        SEALFEED_BUCKET: !Ref Bucket
        SEALFEED_TABLE: !Ref Table
        SEALFEED_SEAL_QUEUE: !Ref SealQueue
        SEALFEED_UPKEEP_QUEUE: !Ref UpkeepQueue
        SEALFEED_WAKE_PREFIX: !Sub ${AWS::StackName}_wake_ # no other stack's name can match: none has a "_"
        SEALFEED_DISPATCHER: !Sub ${AWS::StackName}-dispatcher # spelt out, since it invokes itself
        SEALFEED_ALLOW_PUSH: !Ref AllowPushTo
        SEALFEED_EVENT_BUS: !Ref CommitEventBus
        SEALFEED_TOKEN_SHA256: !Ref RootTokenSha256
        SEALFEED_ALLOW_ORIGINS: !Ref AllowedOrigins
        SEALFEED_LOG_LEVEL: !Ref LogLevel
        SEALFEED_TRAFFIC_METRICS: !Ref DetailedMonitoring
        SEALFEED_ENDPOINT: "" # `sam local` sets only variables that are named here

Resources:
  # Storage. Both outlive the stack, unless its very first deployment fails.

  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    DependsOn: InboxEventsPolicy # S3 tries the queue at once
    Properties:
      BucketName: !Sub ${AWS::StackName}-${AWS::AccountId}-${AWS::Region}
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      OwnershipControls:
        Rules: [{ObjectOwnership: BucketOwnerEnforced}]
      NotificationConfiguration:
        QueueConfigurations:
          - Event: s3:ObjectCreated:*
            Queue: !GetAtt UpkeepQueue.Arn
            Filter: {S3Key: {Rules: [{Name: prefix, Value: inbox/}]}}
      # A restored table names objects that have been deleted since. No function can delete a version.
      VersioningConfiguration: {Status: Enabled}
      LifecycleConfiguration:
        Rules:
          - Id: deleted-objects
            Status: Enabled
            NoncurrentVersionExpiration: {NoncurrentDays: !Ref BackupDays}
            ExpiredObjectDeleteMarker: true
          - Id: stored-filters
            Status: Enabled
            Prefix: filters/
            ExpirationInDays: 7
            NoncurrentVersionExpiration: {NoncurrentDays: 1}
          - Id: broken-uploads
            Status: Enabled
            AbortIncompleteMultipartUpload: {DaysAfterInitiation: 1}

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: TLSOnly
            Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition:
              Bool: {"aws:SecureTransport": "false"}

  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Ref AWS::StackName
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      TimeToLiveSpecification: {AttributeName: expires, Enabled: true}
      PointInTimeRecoverySpecification:
        PointInTimeRecoveryEnabled: true
        RecoveryPeriodInDays: !Ref BackupDays

  # Queues. Each visibility timeout is six times its function's timeout, as Lambda advises.
  # A job's message is only a hint: the sweeps find the same work in the table.

  SealQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-seal
      SqsManagedSseEnabled: true
      VisibilityTimeout: 5400
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5}

  # It also takes the inbox's events, which are no hints.
  UpkeepQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-upkeep
      SqsManagedSseEnabled: true
      VisibilityTimeout: 5400
      MessageRetentionPeriod: 1209600
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5}

  InboxEventsPolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref UpkeepQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: s3.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt UpkeepQueue.Arn
            Condition:
              ArnEquals: {"aws:SourceArn": !Sub "arn:${AWS::Partition}:s3:::${AWS::StackName}-${AWS::AccountId}-${AWS::Region}"}
              StringEquals: {"aws:SourceAccount": !Ref AWS::AccountId}

  DeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-dead
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600 # 14 days, the most

  IngestQueue:
    Type: AWS::SQS::Queue
    Condition: HasIngestQueue
    Properties:
      QueueName: !Sub ${AWS::StackName}-ingest
      SqsManagedSseEnabled: true
      VisibilityTimeout: 720
      MessageRetentionPeriod: 1209600
      RedrivePolicy: {deadLetterTargetArn: !GetAtt IngestDeadLetterQueue.Arn, maxReceiveCount: 10}

  # Apart from the other dead letters, since these may be the only copy of their records.
  IngestDeadLetterQueue:
    Type: AWS::SQS::Queue
    Condition: HasIngestQueue
    Properties:
      QueueName: !Sub ${AWS::StackName}-ingest-dead
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  # PutEvents answers 200 for a bus that does not exist, and drops the event. A rule cannot be made
  # on such a bus, so this one, which does nothing, makes a mistyped name fail the deployment.
  CommitEventBusMustExist:
    Type: AWS::Events::Rule
    Condition: Announces
    Properties:
      Description: Does nothing. It shows that the bus on which Sealfeed announces commits exists.
      EventBusName: !Ref CommitEventBus
      EventPattern: {source: [sealfeed]}
      State: DISABLED

  # The API. The functions check tokens and answer CORS preflights themselves.

  Api:
    Type: AWS::Serverless::HttpApi
    Properties:
      DefaultRouteSettings:
        ThrottlingRateLimit: !Ref RequestRateLimit
        ThrottlingBurstLimit: !Ref RequestRateLimit
      AccessLogSettings: !If
        - Detailed
        - DestinationArn: !GetAtt Logs.Arn
          Format: '{"msg":"gateway","request_id":"$context.requestId","route":"$context.routeKey","status":"$context.status","ms":"$context.responseLatency","error":"$context.integrationErrorMessage"}'
        - !Ref AWS::NoValue

  # The functions. Their roles are written out because the ones SAM makes reach every queue and log
  # group of the account. s3:ListBucket is what makes S3 report a missing object as missing.
  # Any function that writes records may also commit them, and so wake polls, announce and invoke
  # the dispatcher; only the janitor can delete a pack.
  # `make test-aws` fails if a role lacks something that its function does, or has anything more.

  IngestFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Appends records; opens, seals and aborts streams
      Role: !GetAtt IngestRole.Arn
      Events:
        Append: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/feeds/{feed}/records"}}
        SealPending: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/feeds/{feed}/seal"}}
        OpenStream: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/feeds/{feed}/streams"}}
        AppendToStream: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/feeds/{feed}/streams/{stream}/records"}}
        SealStream: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/feeds/{feed}/streams/{stream}/seal"}}
        AbortStream: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: DELETE, Path: "/v1/feeds/{feed}/streams/{stream}"}}
        Load: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/feeds/{feed}/streams/{stream}/load"}}
        ReportLoad: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/feeds/{feed}/loads"}}
        Transact: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/transactions"}}
        ReportSource: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: PUT, Path: "/v1/sources/{id}"}}

  # The function checks tokens itself, as it does behind the gateway.
  AppendFunctionUrl:
    Type: AWS::Lambda::Url
    Condition: HasAppendUrl
    Properties:
      TargetFunctionArn: !GetAtt IngestFunction.Arn
      AuthType: NONE

  AppendUrlPermission:
    Type: AWS::Lambda::Permission
    Condition: HasAppendUrl
    Properties:
      FunctionName: !Ref IngestFunction
      Principal: "*"
      Action: lambda:InvokeFunctionUrl
      FunctionUrlAuthType: NONE

  AppendUrlInvokePermission:
    Type: AWS::Lambda::Permission
    Condition: HasAppendUrl
    Properties:
      FunctionName: !Ref IngestFunction
      Principal: "*"
      Action: lambda:InvokeFunction
      InvokedViaFunctionUrl: true

  IngestRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref WriteLogs]
      Policies:
        - PolicyName: ingest
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem", "dynamodb:ConditionCheckItem"]
                Resource: !GetAtt Table.Arn
              - Effect: Allow
                Action: ["s3:GetObject", "s3:PutObject"]
                Resource: !Sub ${Bucket.Arn}/feeds/*
              - Effect: Allow
                Action: s3:DeleteObject
                Resource: !Sub ${Bucket.Arn}/feeds/*/wal/*
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt Bucket.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !GetAtt SealQueue.Arn
                  - !GetAtt UpkeepQueue.Arn
                  - !Sub arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${AWS::StackName}_wake_*
              - Effect: Allow
                Action: lambda:InvokeFunction
                Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-dispatcher
              - !If
                - Announces
                - Effect: Allow
                  Action: events:PutEvents
                  Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${CommitEventBus}
                - !Ref AWS::NoValue

  ReadFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Serves pages, lookups, diffs and the console
      Role: !GetAtt ReadRole.Arn
      Events:
        Feeds: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/feeds"}}
        Feed: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/feeds/{feed}"}}
        Head: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/feeds/{feed}/head"}}
        Iceberg: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/feeds/{feed}/iceberg"}}
        Log: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/feeds/{feed}/log"}}
        Records: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/feeds/{feed}/records"}}
        Record: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/feeds/{feed}/records/{offset}"}}
        Latest: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/feeds/{feed}/latest"}}
        History: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/feeds/{feed}/history"}}
        Diff: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/feeds/{feed}/diff"}}
        Schema: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/feeds/{feed}/schema"}}
        Table: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/feeds/{feed}/table"}}
        Scan: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/feeds/{feed}/scan"}}
        Segment: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/feeds/{feed}/snapshots/{id}/segments"}}
        Suppressed: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/feeds/{feed}/suppressed"}}
        Ledger: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/feeds/{feed}/ledger"}}
        Verify: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/feeds/{feed}/verify"}}
        Streams: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/feeds/{feed}/streams"}}
        Stream: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/feeds/{feed}/streams/{stream}"}}
        StreamRecords: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/feeds/{feed}/streams/{stream}/records"}}
        PreviewMerge: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/merge"}}
        Subscriptions: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/subscriptions"}}
        Subscription: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/subscriptions/{name}"}}
        Acks: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/subscriptions/{name}/acks"}}
        SubscriptionRecords: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/subscriptions/{name}/records"}}
        Source: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/sources/{id}"}}
        Status: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/status"}}
        Info: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/info"}}
        Health: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/healthz"}}
        Console: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/"}}
        ConsoleFile: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/console/{file}"}}

  ReadRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref WriteLogs]
      Policies:
        - PolicyName: read
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:Query"]
                Resource: !GetAtt Table.Arn
              - Effect: Allow
                Action: s3:GetObject
                Resource: !Sub ${Bucket.Arn}/feeds/*
              - Effect: Allow
                Action: ["s3:GetObject", "s3:PutObject"]
                Resource: !Sub ${Bucket.Arn}/filters/*
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt Bucket.Arn

  WaiterFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Serves long polls, parked on SQS
      Role: !GetAtt WaiterRole.Arn
      MemorySize: 128 # It is billed while it waits, so the read function makes its larger pages.
      Environment:
        Variables:
          SEALFEED_READER: !Ref ReadFunction
      ReservedConcurrentExecutions: !If [ReservesWaiters, !Ref WaiterConcurrency, !Ref AWS::NoValue]
      Events:
        PollFeed: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/feeds/{feed}/poll"}}
        PollSubscription: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/subscriptions/{name}/poll"}}

  WaiterRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref WriteLogs]
      Policies:
        - PolicyName: waiter
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem"]
                Resource: !GetAtt Table.Arn
              - Effect: Allow
                Action: s3:GetObject
                Resource: !Sub ${Bucket.Arn}/feeds/*
              - Effect: Allow
                Action: ["s3:GetObject", "s3:PutObject"]
                Resource: !Sub ${Bucket.Arn}/filters/*
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt Bucket.Arn
              - Effect: Allow
                Action: ["sqs:CreateQueue", "sqs:ReceiveMessage", "sqs:DeleteMessage"]
                Resource: !Sub arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${AWS::StackName}_wake_*
              - Effect: Allow
                Action: lambda:InvokeFunction
                Resource: !GetAtt ReadFunction.Arn

  AdminFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Changes feeds, subscriptions and tokens; forks, merges, restores and erases; serves the Iceberg catalog
      Role: !GetAtt AdminRole.Arn
      Environment:
        Variables:
          SEALFEED_ICEBERG_ROLE: !GetAtt IcebergReaderRole.Arn
      Events:
        # Preflights and unknown routes. SAM adds a permission for each event, and Lambda takes 20 KB of them, but it adds none
        # for the events whose names sort after that of this one, whose permission covers every route.
        AnyOther: {Type: HttpApi, Properties: {ApiId: !Ref Api}}
        CreateFeed: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: PUT, Path: "/v1/feeds/{feed}"}}
        UpdateFeed: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: PATCH, Path: "/v1/feeds/{feed}"}}
        DeleteFeed: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: DELETE, Path: "/v1/feeds/{feed}"}}
        Trim: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/feeds/{feed}/trim"}}
        Compact: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/feeds/{feed}/compact"}}
        Maintain: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/feeds/{feed}/maintain"}}
        RefreshIceberg: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/feeds/{feed}/iceberg/refresh"}}
        CatalogConfig: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/iceberg/v1/config"}}
        Namespaces: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/iceberg/v1/namespaces"}}
        Namespace: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/iceberg/v1/namespaces/{namespace}"}}
        HasNamespace: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: HEAD, Path: "/iceberg/v1/namespaces/{namespace}"}}
        Tables: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/iceberg/v1/namespaces/{namespace}/tables"}}
        LoadTable: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/iceberg/v1/namespaces/{namespace}/tables/{table}"}}
        HasTable: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: HEAD, Path: "/iceberg/v1/namespaces/{namespace}/tables/{table}"}}
        Fork: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/feeds/{feed}/fork"}}
        SetSchema: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: PUT, Path: "/v1/feeds/{feed}/schema"}}
        DropSchema: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: DELETE, Path: "/v1/feeds/{feed}/schema"}}
        Approve: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/feeds/{feed}/streams/{stream}/approve"}}
        Reject: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/feeds/{feed}/streams/{stream}/reject"}}
        Revert: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/feeds/{feed}/revert"}}
        Erase: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/feeds/{feed}/erase"}}
        Erasures: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/feeds/{feed}/erasures"}}
        Erasure: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/feeds/{feed}/erasures/{id}"}}
        Snapshot: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/feeds/{feed}/snapshots"}}
        ReleaseSnapshot: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: DELETE, Path: "/v1/feeds/{feed}/snapshots/{id}"}}
        BeginRestore: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: PUT, Path: "/v1/feeds/{feed}/restores/{id}"}}
        RestoreLedger: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/feeds/{feed}/restores/{id}/ledger"}}
        RestoreSegment: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/feeds/{feed}/restores/{id}/segments"}}
        RestoreSubscription: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/feeds/{feed}/restores/{id}/subscriptions"}}
        FinishRestore: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/feeds/{feed}/restores/{id}/finish"}}
        AbortRestore: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: DELETE, Path: "/v1/feeds/{feed}/restores/{id}"}}
        Merge: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/merge"}}
        Subscribe: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: PUT, Path: "/v1/subscriptions/{name}"}}
        Unsubscribe: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: DELETE, Path: "/v1/subscriptions/{name}"}}
        Advance: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/subscriptions/{name}/advance"}}
        Ack: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/subscriptions/{name}/ack"}}
        Seek: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/subscriptions/{name}/seek"}}
        Join: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: PUT, Path: "/v1/subscriptions/{name}/members/{id}"}}
        Leave: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: DELETE, Path: "/v1/subscriptions/{name}/members/{id}"}}
        PutPush: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: PUT, Path: "/v1/subscriptions/{name}/push"}}
        Push: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/subscriptions/{name}/push"}}
        DeletePush: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: DELETE, Path: "/v1/subscriptions/{name}/push"}}
        Redrive: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/subscriptions/{name}/redrive"}}
        CreateToken: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/tokens"}}
        Tokens: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/tokens"}}
        DeleteToken: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: DELETE, Path: "/v1/tokens/{name}"}}

  AdminRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref WriteLogs]
      Policies:
        - PolicyName: admin
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem", "dynamodb:ConditionCheckItem"]
                Resource: !GetAtt Table.Arn
              - Effect: Allow
                Action: ["s3:GetObject", "s3:PutObject"]
                Resource: !Sub ${Bucket.Arn}/feeds/*
              - Effect: Allow
                Action: s3:DeleteObject
                Resource: !Sub ${Bucket.Arn}/feeds/*/wal/*
              - Effect: Allow
                Action: ["s3:GetObject", "s3:PutObject"]
                Resource: !Sub ${Bucket.Arn}/filters/*
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt Bucket.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !GetAtt SealQueue.Arn
                  - !GetAtt UpkeepQueue.Arn
                  - !Sub arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${AWS::StackName}_wake_*
              - Effect: Allow
                Action: lambda:InvokeFunction
                Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-dispatcher
              - !If
                - Announces
                - Effect: Allow
                  Action: events:PutEvents
                  Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${CommitEventBus}
                - !Ref AWS::NoValue

  # The catalog hands it out, each time narrowed to one table. A trust policy that names a role of the same
  # account is all the permission which that role needs.
  IcebergReaderRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {AWS: !GetAtt AdminRole.Arn}}]
      Policies:
        - PolicyName: iceberg-reader
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: s3:GetObject
                Resource: !Sub ${Bucket.Arn}/feeds/*/iceberg/*

  SealerFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Turns closed streams into commits, and wakes whoever waits for them
      Role: !GetAtt SealerRole.Arn
      Timeout: 900 # for a commit of 4 GiB
      RecursiveLoop: Allow # a long job queues its own next step, and Lambda would cut that chain
      EventInvokeConfig: # a sweep that crashes is reported, and left to the next one
        MaximumRetryAttempts: 0
        MaximumEventAgeInSeconds: 300
        DestinationConfig:
          OnFailure: {Type: SQS, Destination: !GetAtt DeadLetterQueue.Arn}
      Events:
        Jobs:
          Type: SQS
          Properties:
            Queue: !GetAtt SealQueue.Arn
            BatchSize: 1 # so that no job waits for another, or shares its memory
            FunctionResponseTypes: [ReportBatchItemFailures]
        Sweep: {Type: Schedule, Properties: {Schedule: rate(1 minute)}}

  SealerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref WriteLogs]
      Policies:
        - PolicyName: sealer
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem", "dynamodb:ConditionCheckItem"]
                Resource: !GetAtt Table.Arn
              - Effect: Allow
                Action: ["s3:GetObject", "s3:PutObject"]
                Resource: !Sub ${Bucket.Arn}/feeds/*
              - Effect: Allow
                Action: s3:DeleteObject
                Resource: !Sub ${Bucket.Arn}/feeds/*/wal/*
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt Bucket.Arn
              - Effect: Allow
                Action: ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"]
                Resource: !GetAtt SealQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !GetAtt SealQueue.Arn
                  - !GetAtt UpkeepQueue.Arn
                  - !GetAtt DeadLetterQueue.Arn
                  - !Sub arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${AWS::StackName}_wake_*
              - Effect: Allow
                Action: lambda:InvokeFunction
                Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-dispatcher
              - !If
                - Announces
                - Effect: Allow
                  Action: events:PutEvents
                  Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${CommitEventBus}
                - !Ref AWS::NoValue

  JanitorFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Merges packs, applies retention and compaction, collects garbage, runs loads, and writes Iceberg tables
      Role: !GetAtt JanitorRole.Arn
      Environment:
        Variables:
          SEALFEED_GLUE_DATABASE: !Ref GlueDatabase
      EphemeralStorage: {Size: 10240} # A load's rows wait there while the table is read.
      MemorySize: !Ref MaxMemoryMB
      Timeout: 900
      RecursiveLoop: Allow # a long job queues its own next step, and Lambda would cut that chain
      EventInvokeConfig: # a sweep that crashes is reported, and left to the next one
        MaximumRetryAttempts: 0
        MaximumEventAgeInSeconds: 300
        DestinationConfig:
          OnFailure: {Type: SQS, Destination: !GetAtt DeadLetterQueue.Arn}
      Events:
        Jobs:
          Type: SQS
          Properties:
            Queue: !GetAtt UpkeepQueue.Arn
            BatchSize: 1 # so that no job waits for another, or shares its memory
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: !Ref JanitorConcurrency}
        Sweep: {Type: Schedule, Properties: {Schedule: rate(1 minute)}}

  JanitorRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref WriteLogs]
      Policies:
        - PolicyName: janitor
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem", "dynamodb:ConditionCheckItem"]
                Resource: !GetAtt Table.Arn
              - Effect: Allow
                Action: ["s3:GetObject", "s3:PutObject", "s3:DeleteObject"]
                Resource: [!Sub "${Bucket.Arn}/feeds/*", !Sub "${Bucket.Arn}/filters/*"]
              - Effect: Allow
                Action: ["s3:GetObject", "s3:GetObjectVersion"]
                Resource: !Sub ${Bucket.Arn}/inbox/*
              - Effect: Allow
                Action: s3:PutObject
                Resource: !Sub ${Bucket.Arn}/reports/*
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt Bucket.Arn
              - Effect: Allow
                Action: ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes", "sqs:ChangeMessageVisibility"]
                Resource: !GetAtt UpkeepQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !GetAtt SealQueue.Arn
                  - !GetAtt UpkeepQueue.Arn
                  - !GetAtt DeadLetterQueue.Arn
                  - !Sub arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${AWS::StackName}_wake_*
              - !If
                - UsesGlue
                - Effect: Allow
                  Action: ["glue:GetTable", "glue:CreateTable", "glue:UpdateTable", "glue:DeleteTable"]
                  Resource:
                    - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:catalog
                    - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:database/${GlueDatabase}
                    - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:table/${GlueDatabase}/*
                - !Ref AWS::NoValue
              - Effect: Allow
                Action: ["sqs:GetQueueUrl", "sqs:DeleteQueue"]
                Resource: !Sub arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${AWS::StackName}_wake_*
              - Effect: Allow
                Action: lambda:InvokeFunction
                Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-dispatcher
              - !If
                - Announces
                - Effect: Allow
                  Action: events:PutEvents
                  Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${CommitEventBus}
                - !Ref AWS::NoValue

  ImporterFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Appends the messages of the ingest queue
      Role: !GetAtt ImporterRole.Arn
      MemorySize: !Ref MaxMemoryMB
      Timeout: 120
      Environment:
        Variables:
          SEALFEED_INGEST_QUEUE: !If [HasIngestQueue, !Ref IngestQueue, ""]
          SEALFEED_INGEST_DEAD_QUEUE: !If [HasIngestQueue, !Ref IngestDeadLetterQueue, ""]

  IngestQueueTrigger:
    Type: AWS::Lambda::EventSourceMapping
    Condition: HasIngestQueue
    Properties:
      FunctionName: !Ref ImporterFunction
      EventSourceArn: !GetAtt IngestQueue.Arn
      BatchSize: !If [GathersMessages, 100, 10]
      MaximumBatchingWindowInSeconds: !Ref IngestBatchSeconds
      ScalingConfig: {MaximumConcurrency: !Ref ImporterConcurrency}
      FunctionResponseTypes: [ReportBatchItemFailures]

  ImporterRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref WriteLogs]
      Policies:
        - PolicyName: importer
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem"]
                Resource: !GetAtt Table.Arn
              - Effect: Allow
                Action: ["s3:PutObject", "s3:DeleteObject"]
                Resource: !Sub ${Bucket.Arn}/feeds/*/wal/*
              - Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !GetAtt SealQueue.Arn
                  - !GetAtt UpkeepQueue.Arn
                  - !Sub arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${AWS::StackName}_wake_*
              - !If
                - HasIngestQueue
                - Effect: Allow
                  Action: ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes", "sqs:ChangeMessageVisibility"]
                  Resource: !GetAtt IngestQueue.Arn
                - !Ref AWS::NoValue
              - !If
                - HasIngestQueue
                - Effect: Allow
                  Action: sqs:SendMessage
                  Resource: !GetAtt IngestDeadLetterQueue.Arn
                - !Ref AWS::NoValue
              - Effect: Allow
                Action: lambda:InvokeFunction
                Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-dispatcher

  # Commits invoke it directly. A queue's trigger would poll all day, and take an idle stack past $1 a month.
  DispatcherFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-dispatcher
      Description: Posts subscriptions' records to webhooks, and sets aside those that are rejected
      Role: !GetAtt DispatcherRole.Arn
      Timeout: 180 # a minute's wait for a retry, half a minute of requests, and the last of them
      RecursiveLoop: Allow # it invokes itself for each subscription and each retry
      EventInvokeConfig: # an invocation is only a hint: the sweep finds the same work in the table
        MaximumRetryAttempts: 0
        MaximumEventAgeInSeconds: 60
      Events:
        Sweep: {Type: Schedule, Properties: {Schedule: rate(1 minute)}}

  DispatcherRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref WriteLogs]
      Policies:
        - PolicyName: dispatcher
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem", "dynamodb:ConditionCheckItem"]
                Resource: !GetAtt Table.Arn
              - Effect: Allow
                Action: ["s3:GetObject", "s3:PutObject"]
                Resource: !Sub ${Bucket.Arn}/feeds/*
              - Effect: Allow
                Action: s3:DeleteObject
                Resource: !Sub ${Bucket.Arn}/feeds/*/wal/*
              - Effect: Allow
                Action: ["s3:GetObject", "s3:PutObject"]
                Resource: !Sub ${Bucket.Arn}/filters/*
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt Bucket.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !GetAtt SealQueue.Arn
                  - !GetAtt UpkeepQueue.Arn
                  - !Sub arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${AWS::StackName}_wake_*
              - Effect: Allow
                Action: lambda:InvokeFunction
                Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-dispatcher
              - !If
                - Announces
                - Effect: Allow
                  Action: events:PutEvents
                  Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${CommitEventBus}
                - !Ref AWS::NoValue

  # Logs and alarms. docs/guides/operations.md says what to do about each alarm.

  Logs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /sealfeed/${AWS::StackName}
      RetentionInDays: !Ref LogRetentionDays

  WriteLogs:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
            Resource: !GetAtt Logs.Arn

  AlarmTopic:
    Type: AWS::SNS::Topic

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: MailsAlarms
    Properties:
      TopicArn: !Ref AlarmTopic
      Protocol: email
      Endpoint: !Ref AlarmEmail

  SealLagAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A stream is over five minutes late. Its records are durable, but not yet in a commit.
      Namespace: Sealfeed
      MetricName: SealLag
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 300
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  ErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Requests or jobs have failed, through no fault of a caller, or a push keeps failing, or a feed is late or refused, in two periods running.
      Namespace: Sealfeed
      MetricName: Errors
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  # Without it, ErrorsAlarm still tells of such a feed.
  FeedsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Detailed
    Properties:
      AlarmDescription: A feed is late, or its last load was refused. `sealfeed status` names it.
      Namespace: Sealfeed
      MetricName: FeedAlarms
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A job or an inbox file failed every try, or a sweep crashed.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadLetterQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  IngestDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasIngestQueue
    Properties:
      AlarmDescription: A message of the ingest queue was refused or failed every try. It is kept for 14 days at most.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt IngestDeadLetterQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  IngestAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasIngestQueue
    Properties:
      AlarmDescription: A message has waited in the ingest queue for over two hours. After 14 days it is lost.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !GetAtt IngestQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 7200 # above what a message's ten tries take
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  GatewayErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Detailed
    Properties:
      AlarmDescription: The API has answered 5xx in two periods running. This counts crashed and throttled functions too.
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{Name: ApiId, Value: !Ref Api}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  # Without it, ErrorsAlarm still tells of a failing push.
  PushAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Detailed
    Properties:
      AlarmDescription: A push to a webhook is paused, or has been failing for over five minutes.
      Namespace: Sealfeed
      MetricName: PushFailures
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Condition: Detailed
    Properties:
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Appends and wake-ups", "region": "${AWS::Region}", "period": 60, "stat": "Sum", "metrics": [
            ["Sealfeed", "Appends", "Stack", "${AWS::StackName}"],
            ["Sealfeed", "Wakeups", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Bytes appended", "region": "${AWS::Region}", "period": 60, "stat": "Sum", "metrics": [
            ["Sealfeed", "AppendBytes", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Seal lag", "region": "${AWS::Region}", "period": 60, "stat": "Maximum", "metrics": [
            ["Sealfeed", "SealLag", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Errors", "region": "${AWS::Region}", "period": 60, "stat": "Sum", "metrics": [
            ["Sealfeed", "Errors", "Stack", "${AWS::StackName}"],
            ["AWS/ApiGateway", "5xx", "ApiId", "${Api}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Requests and storage calls", "region": "${AWS::Region}", "period": 60, "stat": "Sum", "metrics": [
            ["AWS/ApiGateway", "Count", "ApiId", "${Api}"],
            ["AWS/ApiGateway", "4xx", "ApiId", "${Api}"],
            ["Sealfeed", "StorageCalls", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Queued jobs and dead letters", "region": "${AWS::Region}", "period": 60, "stat": "Maximum", "metrics": [
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${SealQueue.QueueName}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${UpkeepQueue.QueueName}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeadLetterQueue.QueueName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Duration, p99", "region": "${AWS::Region}", "period": 60, "stat": "p99", "metrics": [
            ["AWS/Lambda", "Duration", "FunctionName", "${IngestFunction}"],
            ["AWS/Lambda", "Duration", "FunctionName", "${ReadFunction}"],
            ["AWS/Lambda", "Duration", "FunctionName", "${WaiterFunction}"],
            ["AWS/Lambda", "Duration", "FunctionName", "${AdminFunction}"],
            ["AWS/Lambda", "Duration", "FunctionName", "${SealerFunction}"],
            ["AWS/Lambda", "Duration", "FunctionName", "${JanitorFunction}"],
            ["AWS/Lambda", "Duration", "FunctionName", "${DispatcherFunction}"],
            ["AWS/Lambda", "Duration", "FunctionName", "${ImporterFunction}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Concurrency", "region": "${AWS::Region}", "period": 60, "stat": "Maximum", "metrics": [
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${IngestFunction}"],
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${ReadFunction}"],
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${WaiterFunction}"],
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${AdminFunction}"],
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${SealerFunction}"],
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${JanitorFunction}"],
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${DispatcherFunction}"],
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${ImporterFunction}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Throttles", "region": "${AWS::Region}", "period": 60, "stat": "Sum", "metrics": [
            ["AWS/Lambda", "Throttles", "FunctionName", "${IngestFunction}"],
            ["AWS/Lambda", "Throttles", "FunctionName", "${ReadFunction}"],
            ["AWS/Lambda", "Throttles", "FunctionName", "${WaiterFunction}"],
            ["AWS/Lambda", "Throttles", "FunctionName", "${AdminFunction}"],
            ["AWS/Lambda", "Throttles", "FunctionName", "${SealerFunction}"],
            ["AWS/Lambda", "Throttles", "FunctionName", "${JanitorFunction}"],
            ["AWS/Lambda", "Throttles", "FunctionName", "${DispatcherFunction}"],
            ["AWS/Lambda", "Throttles", "FunctionName", "${ImporterFunction}"]]}}
        ]}

Outputs:
  Url:
    Description: The API and the console; use it as SEALFEED_URL
    Value: !Sub https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}
  AppendUrl:
    Condition: HasAppendUrl
    Description: Takes appends and transactions, and nothing else; use it as a producer's SEALFEED_URL
    Value: !GetAtt AppendFunctionUrl.FunctionUrl
  Bucket:
    Description: Holds the records
    Value: !Ref Bucket
  Table:
    Description: Holds feeds, commits, subscriptions and token hashes
    Value: !Ref Table
  Inbox:
    Description: A file put under this prefix and a feed's name is loaded into that feed
    Value: !Sub s3://${Bucket}/inbox/
  IngestQueueUrl:
    Condition: HasIngestQueue
    Description: Takes messages of a feed and its records
    Value: !Ref IngestQueue
  IngestDeadLetterQueueUrl:
    Condition: HasIngestQueue
    Description: Holds the messages that could not be appended
    Value: !Ref IngestDeadLetterQueue
  DeadLetterQueueUrl:
    Description: Holds failed jobs, sweeps and inbox events
    Value: !Ref DeadLetterQueue
  AlarmTopicArn:
    Description: Subscribe to this for the alarms
    Value: !Ref AlarmTopic
  LogGroup:
    Description: The logs of all the functions
    Value: !Ref Logs
  DashboardUrl:
    Condition: Detailed
    Description: The CloudWatch dashboard
    Value: !Sub https://console.aws.amazon.com/cloudwatch/home?region=${AWS::Region}#dashboards:name=${Dashboard}
