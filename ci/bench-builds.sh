#!/usr/bin/env bash
# Usage: bench-builds.sh BASE. Times a cached preview and a cached repair beside a real build of the same Dockerfile.
# BASE is an image as skopeo names it: a Debian 12 with python3-venv, whose pip reaches PyPI. It needs root, Buildah and
# uv, and exits with 1 if a goal is missed:
#
#   preview   at most 1/50 of the build's time, and under 400 MB also the first time
#   repair    at most 1/10 of the build's time, and at most 12 of the dependency's releases are read
set -euo pipefail

(($# == 1)) || { echo "usage: bench-builds.sh BASE" >&2 && exit 2; }
imgcheck=$(realpath "${IMGCHECK:-$(dirname "$0")/../build/imgcheck}")
work=$(mktemp -d)
buildah=(buildah --root "$work/graph" --runroot "$work/run")
trap '"${buildah[@]}" rm --all > /dev/null; umount "$work/graph/overlay" 2> /dev/null || true; rm -rf "$work"' EXIT
skopeo copy -q "$1" "oci:$work/base:image"
cd "$work"
"${buildah[@]}" tag "$("${buildah[@]}" pull -q oci:base:image)" localhost/base
flags=(--base "oci:$work/base:image" --cache-dir "$work/cache")
missed=0

# measure LABEL COMMAND...: prints a row, and sets $microseconds and $kilobytes.
measure() {
    local start=${EPOCHREALTIME/[.,]/}
    /usr/bin/time -q -o usage -f %M "${@:2}" > output 2>&1 || { cat output >&2 && exit 2; }
    microseconds=$((${EPOCHREALTIME/[.,]/} - start)) kilobytes=$(< usage)
    printf '  %-18s %5d.%02d s %5d MB\n' "$1" $((microseconds / 1000000)) $((microseconds / 10000 % 100)) $((kilobytes / 1024))
}

goal() {
    if (($2)); then echo "    goal, $1: met"; else echo "    goal, $1: MISSED" && missed=1; fi
}

# build REQUIREMENT MODULE: makes a context, and sets $build to the time that building it takes.
build() {
    echo "$1"
    mkdir -p context
    printf '%s\n' 'FROM localhost/base' 'RUN python3 -m venv /opt/venv' "ENV PATH=/opt/venv/bin:\$PATH" \
        "RUN pip install --no-cache-dir $1" "CMD [\"python\", \"-c\", \"import $2\"]" > context/Dockerfile
    measure build "${buildah[@]}" build --isolation chroot --pull-never context
    build=$microseconds
}

build torch==2.8.0 torch
measure 'first preview' "$imgcheck" preview context "${flags[@]}"
goal 'under 400 MB' "$kilobytes < 400 * 1024"
measure 'cached preview' "$imgcheck" preview context "${flags[@]}"
goal 'at most 1/50 of the build' "$microseconds * 50 <= $build"

# It needs a name that huggingface-hub has dropped, and that project has more than 100 releases.
build gradio==4.19.2 gradio
measure 'first repair' "$imgcheck" fix --packages -f context/Dockerfile --diff "${flags[@]}"
releases=$(($(grep -c '^trying huggingface-hub' output) + 1))
goal "at most 12 releases (read $releases)" "$releases <= 12"
measure 'cached repair' "$imgcheck" fix --packages -f context/Dockerfile --diff "${flags[@]}"
goal 'at most 1/10 of the build' "$microseconds * 10 <= $build"
exit "$missed"
