#!/usr/bin/env bash
# Builds and deploys the stack $STACK, with the template parameters in $PARAMS. A new stack, or
# ROTATE=1, gets a new root token, of which only the hash leaves this machine.
set -euo pipefail

fail() {
	echo "deploy: $*" >&2
	exit 1
}

sha256() {
	if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d' ' -f1
}

outputs() {
	sam list stack-outputs --stack-name "$STACK" --output json 2>&1
}

[[ $STACK =~ ^[[:lower:]][[:lower:][:digit:]-]{2,31}$ ]] ||
	fail "STACK=$STACK goes into the bucket's name: use 3 to 32 of a-z, 0-9 and -, starting with a letter"
[[ ${ROTATE:-0} =~ ^[01]$ ]] || fail "ROTATE=$ROTATE: use ROTATE=1 to replace the root token, or leave it out"
[[ ${PARAMS:-} != *RootTokenSha256* ]] || fail "this script sets RootTokenSha256: for a hash of your own, run sam deploy"
command -v sam >/dev/null || fail "the AWS SAM CLI (sam) is not on PATH: see docs/guides/deploy.md"

# Only a stack that is known not to exist gets a token unasked. To take any other failure for that
# would lock out everyone who has the present one.
needs_token=${ROTATE:-0}
first_deploy=0
found=$(outputs) || true
case $found in
*OutputKey*) ;;
*"input stack $STACK does not exist"* | *"Outputs do not exist"*) needs_token=1 first_deploy=1 ;;
*) fail "cannot tell whether the stack $STACK exists: $found" ;;
esac

token=
overrides=${PARAMS:-}
if [[ $needs_token == 1 ]]; then
	token=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
	overrides="RootTokenSha256=$(printf %s "$token" | sha256) $overrides"
fi

sam build --build-in-source
# A parameter that is not named keeps the value that it has in the stack.
if ! sam deploy --stack-name "$STACK" --resolve-s3 --capabilities CAPABILITY_IAM \
	--no-confirm-changeset --no-fail-on-empty-changeset ${overrides:+--parameter-overrides "$overrides"}; then
	# Never advise deleting a stack that has been in use.
	[[ $first_deploy == 1 ]] || fail "the update of $STACK failed: the cause is above"
	fail "the first deployment of $STACK failed: the cause is above.
If it left the stack in ROLLBACK_COMPLETE, CloudFormation cannot update it. Delete it, and deploy again:
  sam delete --stack-name $STACK
If the cause is a limit on MemorySize, add PARAMS=MaxMemoryMB=512."
fi

if [[ -n $token ]]; then
	echo "# The root token is shown only now. Store it as you would a password."
	echo "export SEALFEED_TOKEN=$token"
else
	echo "# The root token is unchanged."
fi
url=$(outputs | grep -o 'https://[a-z0-9]*\.execute-api\.[a-z0-9.-]*') ||
	fail "the stack is deployed, but its outputs could not be read: see its output Url"
echo "export SEALFEED_URL=$url"
