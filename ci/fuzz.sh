#!/usr/bin/env bash
# Usage: fuzz.sh [SECONDS [TARGET...]]. Runs the libFuzzer targets side by side under ASan and UBSan.
# An input that fails is left in build-asan/fuzz; once it is mended, add it to tests/fuzz/seeds/TARGET.
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=${1:-600}
work=$PWD/build-asan/fuzz
cmake --preset asan > /dev/null
cmake --build --preset asan
FUZZ_CORPUS=$work/corpus build-asan/tests/unit_tests --test-case='the fuzz seeds*' > /dev/null

targets=("${@:2}")
((${#targets[@]})) || mapfile -t targets < <(ls "$work/corpus")
declare -A jobs
for target in "${targets[@]}"; do
    FUZZ_TARGET=$target build-asan/tests/fuzzer "$work/corpus/$target" -max_total_time="$seconds" -max_len=32768 \
        -timeout=60 -artifact_prefix="$work/$target-" > "$work/$target.log" 2>&1 &
    jobs[$target]=$!
done
status=0
for target in "${targets[@]}"; do
    wait "${jobs[$target]}" || status=1
    echo "$target: $(tail -n 2 "$work/$target.log" | grep -v DONE | tail -n 1)"
done
exit "$status"
