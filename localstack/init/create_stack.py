"""Create the template's bucket, table and queues on an emulator: create_stack.py ENDPOINT TEMPLATE STACK.

Their definitions go to the emulator's CloudFormation as they are. A stack that exists is left alone.
"""

import json
import sys
from pathlib import Path
from typing import Any

import boto3
import yaml

STORAGE = {"AWS::S3::Bucket", "AWS::DynamoDB::Table", "AWS::SQS::Queue"}


class TemplateLoader(yaml.SafeLoader):
    """Reads CloudFormation's short forms, such as !Ref."""


def long_form(loader: TemplateLoader, name: str, node: yaml.Node) -> dict[str, Any]:
    if isinstance(node, yaml.SequenceNode):
        return {f"Fn::{name}": loader.construct_sequence(node, deep=True)}
    if name == "GetAtt":
        return {"Fn::GetAtt": node.value.split(".", 1)}
    return {name if name == "Ref" else f"Fn::{name}": node.value}


def storage_only(template: dict[str, Any]) -> dict[str, Any]:
    """Keep the storage resources, the optional ones too, with every parameter at its default."""
    return {
        "Parameters": {
            name: {"Type": parameter["Type"], "Default": str(parameter["Default"])}
            for name, parameter in template["Parameters"].items()
            if "Default" in parameter
        },
        "Resources": {
            name: {"Type": resource["Type"], "Properties": resource["Properties"]}
            for name, resource in template["Resources"].items()
            if resource["Type"] in STORAGE
        },
    }


def main(endpoint: str, path: str, stack: str) -> None:
    TemplateLoader.add_multi_constructor("!", long_form)
    template = yaml.load(Path(path).read_text(encoding="utf-8"), TemplateLoader)
    del template["Resources"]["Bucket"]["Properties"]["NotificationConfiguration"]  # The tests send those events themselves.
    cloudformation = boto3.client("cloudformation", endpoint_url=endpoint)
    if all(found["StackName"] != stack for found in cloudformation.describe_stacks()["Stacks"]):
        cloudformation.create_stack(StackName=stack, TemplateBody=json.dumps(storage_only(template)))
    cloudformation.get_waiter("stack_create_complete").wait(StackName=stack, WaiterConfig={"Delay": 1, "MaxAttempts": 120})
    # moto's CloudFormation drops this setting, and the inbox depends on it.
    bucket = cloudformation.describe_stack_resource(StackName=stack, LogicalResourceId="Bucket")["StackResourceDetail"]
    boto3.client("s3", endpoint_url=endpoint).put_bucket_versioning(
        Bucket=bucket["PhysicalResourceId"],
        VersioningConfiguration=template["Resources"]["Bucket"]["Properties"]["VersioningConfiguration"],
    )
    print(f"the stack {stack} is ready at {endpoint}")


if __name__ == "__main__":
    main(*sys.argv[1:])
