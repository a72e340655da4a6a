#!/usr/bin/env bash
# Runs the GPU stages on a machine that has a GPU. It needs only build/imgcheck, and no network.
set -euo pipefail
cd "$(dirname "$0")/.."

status=0
# The command that is started fails unless the driver gives it a device.
result=$(build/imgcheck validate --require-gpu --start --entrypoint 'nvidia-smi -L' "$@") || status=$?
echo "$result"
echo
echo 'Stages whose libraries this machine lacks:'
grep 'nothing here loads' <<< "$result" || echo '  none'
exit "$status"
