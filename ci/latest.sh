#!/usr/bin/env bash
# Usage: latest.sh [CASE...]. Compares the scan with the newest release of each described package: see docs/contributing/recording.md.
set -euo pipefail
cd "$(dirname "$0")/.."

[[ -n ${IMGCHECK:-} ]] || ci/build.sh
exec python3 ci/latest.py --imgcheck "${IMGCHECK:-build/imgcheck}" "$@"
