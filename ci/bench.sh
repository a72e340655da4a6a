#!/usr/bin/env bash
# Usage: bench.sh oci:DIR:TAG... Times imgcheck beside igzip on images with gzip layers, best of RUNS (default 3).
# Needs what `ci/setup.sh --tests` installs. syft and trivy are timed too if they are on PATH. It unpacks each image in TMPDIR.
set -euo pipefail

imgcheck=${IMGCHECK:-$(dirname "$0")/../build/imgcheck}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
(($#)) || { echo 'usage: bench.sh oci:DIR:TAG...' >&2 && exit 2; }

# measure LABEL COMMAND...: prints a row, and leaves the time in $microseconds. Rows are compared with $reference.
measure() {
    local status=0 start best kilobytes blocks
    for _ in $(seq "${RUNS:-3}"); do
        start=${EPOCHREALTIME/[.,]/}
        /usr/bin/time -q -o "$work/usage" -f '%M %O' "${@:2}" > /dev/null 2> "$work/errors" || status=$?
        # Only imgcheck's status 1, which means findings, is not a failure.
        [[ $status == 0 || ($status == 1 && $2 == "$imgcheck") ]] || { cat "$work/errors" >&2 && exit 2; }
        echo "$((${EPOCHREALTIME/[.,]/} - start)) $(< "$work/usage")" >> "$work/time"
    done
    best=$(sort -n "$work/time" | sed -n 1p)
    rm "$work/time"
    read -r microseconds kilobytes blocks <<< "$best"
    awk -v label="$1" -v s="$microseconds" -v r="${reference:-$microseconds}" -v k="$kilobytes" -v b="$blocks" \
        'BEGIN { printf "  %-28s %8.3f s %7.3f x %6.0f MB peak %6.0f MB written\n", label, s / 1e6, s / r, k / 1024, b / 2048 }'
}

compare_with() {
    reference=''
    measure "$@"
    reference=$microseconds
}

bench_image() {
    local layout tag manifest
    IFS=: read -r _ layout tag <<< "$1"
    manifest=$(jq -r --arg tag "$tag" \
        'first(.manifests[] | select($tag == "" or .annotations["org.opencontainers.image.ref.name"] == $tag)).digest' "$layout/index.json")
    jq -r --arg blobs "$layout/blobs/" '.layers | sort_by(-.size)[] | $blobs + (.digest | sub(":"; "/"))' \
        "$layout/blobs/${manifest/://}" > "$work/blobs"
    echo "$1"
    compare_with 'igzip -dc, two at a time' xargs -a "$work/blobs" -P 2 -n 1 igzip -dc
    measure 'first scan' "$imgcheck" scan "$1" --no-cache
    "$imgcheck" scan "$1" --cache-dir "$work/cache" --fail-on never > /dev/null
    measure 'every layer cached' "$imgcheck" scan "$1" --cache-dir "$work/cache"
    measure 'fix, cached' "$imgcheck" fix "$1" --cache-dir "$work/cache" --shell

    # These two cannot choose among the tags of a layout.
    skopeo copy -q "$1" "oci:$work/single:image"
    if command -v syft > /dev/null; then
        RUNS=1 SYFT_CHECK_FOR_APP_UPDATE=false measure syft syft "oci-dir:$work/single"
    fi
    if command -v trivy > /dev/null; then
        RUNS=1 measure trivy trivy image --input "$work/single" --cache-dir "$work/trivy" --format cyclonedx --offline-scan \
            --skip-db-update --skip-java-db-update --skip-version-check --disable-telemetry
    fi
    umoci --log error raw unpack --rootless --image "${1#oci:}" "$work/root"
    measure 'root directory' "$imgcheck" scan "rootfs:$work/root"
    skopeo copy -q "$1" "docker-archive:$work/image.tar"
    compare_with 'openssl dgst -sha256' openssl dgst -sha256 "$work/image.tar"
    measure 'plain tar' "$imgcheck" scan "$work/image.tar" --no-cache
    rm -rf "$work/root" "$work/image.tar" "$work/trivy" "$work/single"
}

# make_stack NAME LAYERS FILES_IN_EACH: one file in fifty is a library.
make_stack() {
    umoci init --layout "$work/$1" && umoci new --image "$work/$1:x"
    for layer in $(seq "$2"); do
        python3 -c 'import io, sys, tarfile
library = open(sys.argv[3], "rb").read()
with tarfile.open(fileobj=sys.stdout.buffer, mode="w|") as tar:
    for i in range(int(sys.argv[2])):
        entry = tarfile.TarInfo(f"opt/{sys.argv[1]}/d{i // 50}/" + (f"file{i}.txt" if i % 50 else f"lib{i}.so"))
        entry.size = 0 if i % 50 else len(library)
        tar.addfile(entry, io.BytesIO(library))' "$layer" "$3" "$(gcc -print-file-name=libdl.so.2)" > "$work/layer.tar"
        umoci raw add-layer --image "$work/$1:x" "$work/layer.tar"
    done
}

for image; do
    bench_image "$image"
done
echo 'scaling'
make_stack small 10 5000
make_stack files 10 50000
make_stack layers 100 5000
compare_with '10 layers of 5,000 files' "$imgcheck" scan "oci:$work/small:x" --no-cache
measure 'ten times the files' "$imgcheck" scan "oci:$work/files:x" --no-cache
measure 'ten times the layers' "$imgcheck" scan "oci:$work/layers:x" --no-cache
