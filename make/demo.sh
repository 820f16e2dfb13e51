#!/bin/sh
# A tour of Sealfeed with the real commands, on a server of its own that it removes afterwards.
# The argument is the folder that holds the sealfeed command.
set -eu
PATH=$(cd "$1" && pwd):$PATH
unset SEALFEED_TOKEN

work=$(mktemp -d)
sealfeed serve --dir "$work/data" --listen 127.0.0.1:0 >"$work/ready" 2>"$work/log" &
server=$!
trap 'kill "$server" 2>/dev/null && wait "$server"; rm -rf "$work"' EXIT
trap 'exit 1' INT TERM

tries=0
until SEALFEED_URL=$(sed -n 's/.*"url":"\([^"]*\)".*/\1/p' "$work/ready" 2>/dev/null) && [ -n "$SEALFEED_URL" ]; do
	tries=$((tries + 1))
	if [ "$tries" -gt 300 ] || ! kill -0 "$server" 2>/dev/null; then
		echo "The server did not start:" >&2
		cat "$work/log" >&2
		exit 1
	fi
	sleep 0.1
done
export SEALFEED_URL

# step COMMENT COMMAND prints both, then runs the command.
step() {
	printf '\n# %s\n$ %s\n' "$1" "$2"
	eval "$2"
}

echo "Sealfeed is serving a temporary folder at $SEALFEED_URL."
cd "$work"
printf 'sku,price\napple,1.20\npear,0.90\nplum,2.10\n' >monday.csv
printf 'sku,price\napple,1.35\npear,0.90\nfig,3.00\n' >tuesday.csv
step "A vendor sends the whole price list every day." \
	"cat monday.csv"
step "Monday's file makes the feed, and becomes commit 1." \
	"sealfeed load prices monday.csv --key sku"
step "Tuesday's needs no flags. Only what differs is stored." \
	"sealfeed load prices tuesday.csv"
step "What changed?" \
	"sealfeed diff prices"
step "The table as it stands." \
	"sealfeed table prices"
step "Monday's table, for an analyst." \
	"sealfeed table prices --at 1 --out monday.parquet"
step "Tuesday's file was wrong, so undo it." \
	"sealfeed revert prices --to 1"
step "Underneath is a log, which keeps every record." \
	"sealfeed read prices"
printf '\nThat server is now gone. `make run` starts one that stays, and `bin/sealfeed --help` lists the commands.\n'
