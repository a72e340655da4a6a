#!/usr/bin/env bash
# The step of action.yml: scans the image, and adds the result to the job's summary.
set -euo pipefail

home=$RUNNER_TEMP/imgcheck
mkdir -p "$home"
imgcheck=$("$(dirname "$0")/install.sh" "$home")

arguments=(--report "sarif=$SARIF" --report "markdown=$home/summary.md")
[[ -z $DOCKERFILE ]] || arguments+=(--file "$DOCKERFILE")
[[ ${STRICT:-} == false || $MORE_ARGUMENTS == *--strict* ]] || arguments+=(--strict)
# These take one value, so the workflow's own replace them.
[[ $MORE_ARGUMENTS == *--cache-dir* ]] || arguments+=(--cache-dir "$home/cache")
[[ $MORE_ARGUMENTS == *--format* ]] || arguments+=(--format github)
while read -r argument; do
    [[ -z $argument ]] || arguments+=("$argument")
done <<< "$MORE_ARGUMENTS"

rm -f "$home/summary.md"
status=0
"$imgcheck" scan "${arguments[@]}" -- "$IMAGE" || status=$?
[[ ! -f $home/summary.md ]] || cat "$home/summary.md" >> "$GITHUB_STEP_SUMMARY"
exit "$status"
