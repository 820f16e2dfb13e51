"""Create or update a stack on MiniStack through a change set, and print its outputs as JSON.

The template is changed only as `for_emulator` and `resolve_numbers` say. The endpoint is in AWS_ENDPOINT_URL.
"""

import argparse
import hashlib
import io
import json
import os
import uuid
import zipfile
from pathlib import Path
from typing import Any

import boto3
from samtranslator.translator.transform import transform
from samtranslator.yaml_helper import yaml_parse

Template = dict[str, Any]

CODE_BUCKET = "deployed-code"
WAITING = {"Delay": 1, "MaxAttempts": 180}


def upload(data: bytes, suffix: str) -> str:
    s3 = boto3.client("s3")
    s3.create_bucket(Bucket=CODE_BUCKET)
    key = hashlib.sha256(data).hexdigest() + suffix
    s3.put_object(Bucket=CODE_BUCKET, Key=key, Body=data)
    return key


def package(binary: Path) -> bytes:
    packed = io.BytesIO()
    entry = zipfile.ZipInfo("bootstrap")
    entry.external_attr = 0o100755 << 16
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(entry, binary.read_bytes())
    return packed.getvalue()


def statements(template: Template, role: str) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = template["Resources"][role]["Properties"]["Policies"][0]["PolicyDocument"]["Statement"]
    return found


def for_emulator(template: Template, binaries: Path) -> None:
    """Points the functions to binaries for this machine, and their calls to the emulator."""
    del template["Resources"]["BucketPolicy"]  # It demands TLS.
    if "IcebergReaderRole" in template["Resources"]:  # Within an account, AWS needs only that role's trust policy.
        statements(template, "AdminRole").append({"Effect": "Allow", "Action": "sts:AssumeRole", "Resource": "*"})
    shared = template["Globals"]["Function"]
    del shared["CodeUri"]
    shared["Architectures"] = ["x86_64" if os.uname().machine == "x86_64" else "arm64"]
    shared["Environment"]["Variables"]["SEALFEED_ENDPOINT"] = os.environ["AWS_ENDPOINT_URL"]
    for name, resource in template["Resources"].items():
        if resource["Type"] == "AWS::Serverless::Function":
            key = upload(package(binaries / name.removesuffix("Function").lower()), ".zip")
            resource["Properties"]["CodeUri"] = f"s3://{CODE_BUCKET}/{key}"


def resolve_numbers(template: Template, parameters: dict[str, str]) -> None:
    """Puts numbers in place of the triggers' parameters, which the emulator would leave as text."""

    def number(value: dict[str, str]) -> int:
        return int(parameters.get(value["Ref"], template["Parameters"][value["Ref"]]["Default"]))

    for resource in template["Resources"].values():
        if resource["Type"] == "AWS::Lambda::EventSourceMapping":
            trigger = resource["Properties"]
            for holder, name in (trigger, "MaximumBatchingWindowInSeconds"), (trigger.get("ScalingConfig", {}), "MaximumConcurrency"):
                if isinstance(holder.get(name), dict):
                    holder[name] = number(holder[name])


def revoke(template: Template, role: str, action: str) -> None:
    next(statement for statement in statements(template, role) if action in statement.get("Action", ()))["Action"].remove(action)


def apply(template: Template, stack: str, parameters: dict[str, str]) -> None:
    cloudformation = boto3.client("cloudformation")
    exists = any(found["StackName"] == stack for found in cloudformation.describe_stacks()["Stacks"])
    change_set = cloudformation.create_change_set(
        StackName=stack,
        ChangeSetName=f"deploy-{uuid.uuid4().hex}",
        ChangeSetType="UPDATE" if exists else "CREATE",
        TemplateURL=f"{os.environ['AWS_ENDPOINT_URL']}/{CODE_BUCKET}/{upload(json.dumps(template).encode(), '.json')}",
        Parameters=[{"ParameterKey": name, "ParameterValue": value} for name, value in parameters.items()],
        Capabilities=["CAPABILITY_IAM"],
    )["Id"]
    cloudformation.get_waiter("change_set_create_complete").wait(ChangeSetName=change_set, WaiterConfig=WAITING)
    cloudformation.execute_change_set(ChangeSetName=change_set)
    try:
        cloudformation.get_waiter(f"stack_{'update' if exists else 'create'}_complete").wait(StackName=stack, WaiterConfig=WAITING)
    except Exception as failure:
        for event in cloudformation.describe_stack_events(StackName=stack)["StackEvents"]:
            if event["ResourceStatus"].endswith("FAILED"):
                failure.add_note(f"{event['LogicalResourceId']}: {event.get('ResourceStatusReason')}")
        raise


def add_routes(template: Template, stack: str) -> str:
    """Makes the routes of the HTTP API's OpenAPI body, which the emulator ignores. Returns the API's id."""
    gateway = boto3.client("apigatewayv2")
    resources = boto3.client("cloudformation").describe_stack_resources(StackName=stack)["StackResources"]
    made = {resource["LogicalResourceId"]: resource["PhysicalResourceId"] for resource in resources}
    api = made["Api"]
    for route in gateway.get_routes(ApiId=api)["Items"]:
        gateway.delete_route(ApiId=api, RouteId=route["RouteId"])
    for path, methods in template["Resources"]["Api"]["Properties"]["Body"]["paths"].items():
        for method, operation in methods.items():
            wanted = operation["x-amazon-apigateway-integration"]
            function = wanted["uri"]["Fn::Sub"].split("/functions/${")[1].split(".Arn}")[0]
            integration = gateway.create_integration(
                ApiId=api,
                IntegrationType="AWS_PROXY",
                IntegrationUri=boto3.client("lambda").get_function_configuration(FunctionName=made[function])["FunctionArn"],
                PayloadFormatVersion=wanted["payloadFormatVersion"],
            )["IntegrationId"]
            key = path if path == "$default" else f"{method.upper()} {path}"
            gateway.create_route(ApiId=api, RouteKey=key, Target=f"integrations/{integration}")
    return api


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stack")
    parser.add_argument("template", type=Path)
    parser.add_argument("binaries", type=Path)
    parser.add_argument("parameters", nargs="*", metavar="NAME=VALUE")
    parser.add_argument("--revoke", nargs=2, metavar=("ROLE", "ACTION"), help="take an action out of a role's policy")
    args = parser.parse_args()

    source = yaml_parse(args.template.read_text(encoding="utf-8"))
    for_emulator(source, args.binaries)
    if args.revoke:
        revoke(source, *args.revoke)
    parameters = dict(parameter.split("=", 1) for parameter in args.parameters)
    template = transform(source, {}, None)
    resolve_numbers(template, parameters)
    apply(template, args.stack, parameters)
    stack = boto3.client("cloudformation").describe_stacks(StackName=args.stack)["Stacks"][0]
    outputs = {output["OutputKey"]: output["OutputValue"] for output in stack["Outputs"]}
    print(json.dumps(outputs | {"ApiId": add_routes(template, args.stack)}))


if __name__ == "__main__":
    main()
