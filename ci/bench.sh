#!/usr/bin/env bash
# Usage: bench.sh [ROW...] [oci:DIR:TAG...]. Times imgcheck beside a reference, on images with gzip layers. With no ROW
# it runs them all. It exits with 1 if a goal is missed.
#
#   layout archive           beside igzip and openssl, and with BASELINE beside that earlier imgcheck
#   rootfs                   beside igzip
#   others                   syft and trivy, if they are on PATH
#   podman podman-user       beside the engine's `save`, as root and as BENCH_USER (default nobody); these need root,
#   docker docker-user       and use a storage and a daemon of their own
#   docker-merged            the same with the layers' directories hidden, as the containerd store hides them
#   registry                 beside one connection, where each is limited to 40 MB/s
#   scaling growth           ten times the input; these need no image
#
# A time is the best of RUNS (default 3). Needs what `ci/setup.sh --tests` installs. It unpacks each image in TMPDIR.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
image_rows=(layout archive rootfs others podman podman-user docker docker-user docker-merged registry)
rows=() images=() missed=0 server='' user=${BENCH_USER:-nobody}
for word; do
    if [[ $word == oci:* ]]; then
        images+=("$word")
    elif [[ " ${image_rows[*]} scaling growth " == *" $word "* ]]; then
        rows+=("$word")
    else
        echo "bench.sh: \`$word\` is neither oci:DIR:TAG nor one of ${image_rows[*]} scaling growth" >&2 && exit 2
    fi
done
((${#rows[@]})) || rows=("${image_rows[@]}" scaling growth)
chosen() { [[ " ${rows[*]} " == *" $1 "* ]]; }
for row in "${image_rows[@]}"; do
    if ((${#images[@]} == 0)) && chosen "$row"; then echo "bench.sh: $row needs an image, as oci:DIR:TAG" >&2 && exit 2; fi
done

stop_server() {
    [[ -z $server ]] || { kill "$server" && wait "$server"; } || true
    server=''
}
work=$(mktemp -d)
trap 'stop_server; rm -rf "$work"' EXIT
# The other user must be able to run it, and an interrupted engine leaves its temporary files.
chmod 755 "$work"
export TMPDIR=$work/tmp
mkdir -m 1777 "$TMPDIR"
imgcheck=$work/imgcheck
cp "${IMGCHECK:-$here/../build/imgcheck}" "$imgcheck"

# measure LABEL COMMAND...: prints a row, and sets $microseconds and $kilobytes. Rows are compared with $reference.
measure() {
    local status start blocks own system
    for _ in $(seq "${RUNS:-3}"); do
        status=0 start=${EPOCHREALTIME/[.,]/}
        /usr/bin/time -q -o "$work/usage" -f '%M %O %U %S' "${@:2}" > /dev/null 2> "$work/errors" || status=$?
        # Only imgcheck's status 1, which means findings, is not a failure.
        [[ $status == 0 || ($status == 1 && " $* " == *@(" scan "|" fix ")*) ]] || { cat "$work/errors" >&2 && exit 2; }
        echo "$((${EPOCHREALTIME/[.,]/} - start)) $(< "$work/usage")" >> "$work/time"
    done
    read -r microseconds kilobytes blocks own system < <(sort -n "$work/time")
    rm "$work/time"
    awk -v label="$1" -v s="$microseconds" -v r="${reference:-$microseconds}" -v k="$kilobytes" -v b="$blocks" \
        -v own="$own" -v kernel="$system" 'BEGIN {
            printf "  %-32s %8.3f s %7.3f x %7.2f s processor %6.0f MB peak %6.0f MB written\n",
                label, s / 1e6, s / r, own + kernel, k / 1024, b / 2048 }'
}

compare_with() {
    reference=''
    measure "$@"
    reference=$microseconds
}

# goal TEXT CONDITION: judges the last row by an arithmetic condition.
goal() {
    if (($2)); then echo "    goal, $1: met"; else echo "    goal, $1: MISSED" && missed=1; fi
}

# measure_scan LABEL ARGUMENT...: also with $BASELINE. Runs differ by a tenth, which the goal allows for.
measure_scan() {
    local earlier
    if [[ -n ${BASELINE:-} ]]; then
        measure "$1, baseline" "$BASELINE" scan "${@:2}" --no-cache
        earlier=$microseconds
    fi
    measure "$1" "$imgcheck" scan "${@:2}" --no-cache
    [[ -z ${BASELINE:-} ]] || goal 'no slower than the baseline' "microseconds * 10 <= $earlier * 11"
}

compare_with_igzip() {
    printf '%s\n' "${digests[@]/#sha256:/$layout/blobs/sha256/}" > "$work/blobs"
    compare_with 'igzip -dc, two at a time' xargs -a "$work/blobs" -P 2 -n 1 igzip -dc
}

bench_layout() {
    compare_with_igzip
    measure_scan 'first scan' "$image"
    "$imgcheck" scan "$image" --cache-dir "$work/cache" --fail-on never > /dev/null
    measure 'every layer cached' "$imgcheck" scan "$image" --cache-dir "$work/cache"
    measure 'fix, cached' "$imgcheck" fix "$image" --cache-dir "$work/cache" --shell
}

bench_archive() {
    skopeo copy -q "$image" "docker-archive:$work/image.tar"
    compare_with 'openssl dgst -sha256' openssl dgst -sha256 "$work/image.tar"
    measure_scan 'plain tar' "$work/image.tar"
    rm "$work/image.tar"
}

bench_rootfs() {
    umoci --log error raw unpack --rootless --image "${image#oci:}" "$work/root"
    local as_started config
    config=$layout/blobs/$(jq -r '.config.digest | sub(":"; "/")' "$layout/blobs/${manifest/://}")
    mapfile -t as_started < <(jq -r '.config | "--env=" + .Env[]?,
        (.Entrypoint + .Cmd | select(length > 0) | "--entrypoint=" + tojson)' "$config")
    compare_with_igzip
    sync # or the scan shares the cores with the writing of what was just unpacked
    measure 'root directory' "$imgcheck" scan "rootfs:$work/root" "${as_started[@]}" --no-cache
    goal 'at most 1/10 of igzip' 'microseconds * 10 <= reference'
    rm -rf "$work/root"
}

bench_others() {
    # These two cannot choose among the tags of a layout.
    skopeo copy -q "$image" "oci:$work/single:image"
    compare_with 'first scan' "$imgcheck" scan "$image" --no-cache
    if command -v syft > /dev/null; then
        RUNS=1 SYFT_CHECK_FOR_APP_UPDATE=false measure syft syft "oci-dir:$work/single"
    fi
    if command -v trivy > /dev/null; then
        RUNS=1 measure trivy trivy image --input "$work/single" --cache-dir "$work/trivy" --format cyclonedx --offline-scan \
            --skip-db-update --skip-java-db-update --skip-version-check --disable-telemetry
    fi
    rm -rf "$work/trivy" "$work/single"
}

# against_save LABEL TARGET PREFIX...: PREFIX is a command that runs the rest with the engine's settings.
against_save() {
    local scan=("${@:3}" "$imgcheck" scan "$2") cache
    cache=$(mktemp -d -p "$work") && chown "$user" "$cache"
    measure "$1, first scan" "${scan[@]}" --no-cache
    goal 'at most 1/10 of save' 'microseconds * 10 <= reference'
    "${scan[@]}" --cache-dir "$cache" --fail-on never > /dev/null
    measure "$1, again" "${scan[@]}" --cache-dir "$cache"
    goal 'at most 1/25 of save' 'microseconds * 25 <= reference'
}

# bench_podman LABEL OWNER
bench_podman() {
    local home=$work/podman id
    mkdir -p "$home/run"
    printf '%s\n' '[containers]' 'default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]' \
        '[engine]' 'runtime = "runc"' "tmp_dir = \"$home/tmp\"" > "$home/containers.conf"
    # A user with no subordinate IDs can own an image only if its owners are ignored.
    printf '%s\n' '[storage]' 'driver = "overlay"' "graphroot = \"$home/graph\"" "rootless_storage_path = \"$home/graph\"" \
        "runroot = \"$home/state\"" '[storage.options.overlay]' 'skip_mount_home = "true"' 'ignore_chown_errors = "true"' \
        > "$home/storage.conf"
    chown -R "$2" "$home"
    local as=(setpriv --reuid "$2" --regid "$(id -g "$2")" --clear-groups env -C "$home" "HOME=$home"
        "XDG_RUNTIME_DIR=$home/run" "CONTAINERS_CONF=$home/containers.conf" "CONTAINERS_STORAGE_CONF=$home/storage.conf")
    skopeo copy -q "$image" "oci:$home/single"
    id=$("${as[@]}" podman --log-level error pull -q oci:single)
    # shellcheck disable=SC2016 # through a pipe, as a scan would read it
    RUNS=1 compare_with "$1 save" "${as[@]}" bash -o pipefail -c 'podman save "$0" | cat' "$id"
    against_save "$1" "containers-storage:$id" "${as[@]}"
    # A rootless Podman leaves a process that holds its namespace.
    if [[ -f $home/tmp/pause.pid || -f $home/run/libpod/tmp/pause.pid ]]; then "${as[@]}" podman system migrate; fi
    rm -rf "$home"
}

bench_docker() {
    local home=$work/docker target=docker-daemon:localhost/bench:1
    local as=(env "DOCKER_HOST=unix://$home/sock" "HOME=$home/user" "PATH=$home/bin:$PATH")
    mkdir -p "$home/bin" "$home/user"
    ln -s "$(PATH=$(dirname "$(command -v dockerd)")/../bin:$PATH command -v docker)" "$home/bin/docker"
    dockerd --iptables=false --ip-forward=false --ip-masq=false --bridge=none --group "$(id -g "$user")" \
        --data-root "$home/data" --exec-root "$home/run" -p "$home/pid" -H "unix://$home/sock" &> "$home/log" &
    server=$!
    until "${as[@]}" docker version &> /dev/null; do
        kill -0 "$server" 2> /dev/null || { cat "$home/log" >&2 && exit 2; }
        sleep 0.2
    done
    skopeo copy -q --dest-daemon-host "unix://$home/sock" "$image" "$target"
    RUNS=1 compare_with 'docker save' "${as[@]}" bash -o pipefail -c 'docker save localhost/bench:1 | cat'
    if chosen docker; then against_save docker "$target" "${as[@]}"; fi
    as=(setpriv --reuid "$user" --regid "$(id -g "$user")" --clear-groups env -C "$home" "${as[@]}")
    if chosen docker-user; then against_save docker-user "$target" "${as[@]}"; fi
    if chosen docker-merged; then
        local real
        real=$(readlink "$home/bin/docker") && rm "$home/bin/docker"
        # shellcheck disable=SC2016
        printf '#!/bin/sh\n[ "$1" = inspect ] || exec %s "$@"\n%s "$@" | sed s/GraphDriver/Hidden/\n' "$real" "$real" \
            > "$home/bin/docker"
        chmod 755 "$home/bin/docker"
        against_save docker-merged "$target" "${as[@]}"
    fi
    stop_server
    rm -rf "$home"
}

bench_registry() {
    local port
    coproc python3 "$here/bench_registry.py" "$layout" "$manifest"
    server=$!
    read -r port <&"${COPROC[0]}"
    RUNS=1 compare_with 'one connection' curl -fsS --noproxy '*' "${digests[@]/#/http://127.0.0.1:$port/v2/bench/blobs/}"
    measure registry env NO_PROXY=127.0.0.1 "$imgcheck" scan "docker://127.0.0.1:$port/bench:1" --no-cache
    goal '3 times as fast, within 400 MB' 'microseconds * 3 <= reference && kilobytes <= 400 * 1024'
    stop_server
}

bench_image() {
    local image=$1 layout tag manifest digests
    IFS=: read -r _ layout tag <<< "$image"
    manifest=$(jq -r --arg tag "$tag" \
        'first(.manifests[] | select($tag == "" or .annotations["org.opencontainers.image.ref.name"] == $tag)).digest' "$layout/index.json")
    mapfile -t digests < <(jq -r '.layers | sort_by(-.size)[].digest' "$layout/blobs/${manifest/://}")
    echo "$image"
    if chosen layout; then bench_layout; fi
    if chosen archive; then bench_archive; fi
    if chosen rootfs; then bench_rootfs; fi
    if chosen others; then bench_others; fi
    if chosen podman; then bench_podman podman root; fi
    if chosen podman-user; then bench_podman podman-user "$user"; fi
    if chosen docker || chosen docker-user || chosen docker-merged; then bench_docker; fi
    if chosen registry; then bench_registry; fi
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

for image in "${images[@]}"; do
    bench_image "$image"
done
if chosen scaling; then
    echo scaling
    make_stack small 10 5000
    make_stack files 10 50000
    make_stack layers 100 5000
    compare_with '10 layers of 5,000 files' "$imgcheck" scan "oci:$work/small:x" --no-cache
    measure 'ten times the files' "$imgcheck" scan "oci:$work/files:x" --no-cache
    measure 'ten times the layers' "$imgcheck" scan "oci:$work/layers:x" --no-cache
fi
if chosen growth; then
    echo growth
    python3 -B "$here/bench_growth.py" "$imgcheck" || missed=1
fi
exit "$missed"
