#!/usr/bin/env bash
# Writes the files that are made from others. With --check it writes nothing, and fails if one of them is stale.
set -euo pipefail
cd "$(dirname "$0")/.."

mode=${1:-}
imgcheck=${IMGCHECK:-build/imgcheck}
fresh=$(mktemp)
trap 'rm -f "$fresh"' EXIT

# generate FILE COMMAND...
generate() {
    "${@:2}" > "$fresh"
    if [[ $mode == --check ]]; then
        diff -u "$1" "$fresh" || { echo "$1 is stale: run ci/generate.sh" >&2 && exit 1; }
    else
        cmp -s "$fresh" "$1" || cat "$fresh" > "$1"
    fi
}

# PTX 6.0 for sm_35 runs on every driver from 450 on and every GPU from Kepler on. No current nvcc can make it.
generate kernels/histogram.ptx clang++-19 -x cuda -std=c++17 -O2 --cuda-device-only --cuda-gpu-arch=sm_35 -nocudainc \
    -nocudalib --cuda-path=/nonexistent --cuda-feature=+ptx60 -include kernels/clang_prelude.cuh -S kernels/histogram.cu -o -
generate docs/reference/rules.md env IMGCHECK="$imgcheck" tests/e2e/rule_examples.py
generate docs/reference/errors.md "$imgcheck" generate errors
generate docs/reference/commands.md "$imgcheck" generate commands
generate docs/reference/releases.md ci/record.py --table
for recipe in images/*.toml; do
    generate "Dockerfiles/$(basename "$recipe" .toml).Dockerfile" "$imgcheck" init "$recipe" --output -
done
