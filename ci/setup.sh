#!/usr/bin/env bash
# Installs what is missing of the distribution's packages: those for the build, and with --tests those for the checks too.
# It does so on Debian, Ubuntu and their relatives. CMake fetches whatever is still missing, on any distribution.
set -euo pipefail

command -v apt-get > /dev/null || exit 0

needed=(ca-certificates python3-venv)
# An older release lacks some of these, and has others that CMake finds too old.
wanted=(
    cmake g++ make nasm ninja-build doctest-dev libarchive-dev libbz2-dev libcli11-dev libfmt-dev liblz4-dev liblzma-dev
    libsqlite3-dev libsquashfuse-dev libssl-dev libtomlplusplus-dev libyaml-dev libzstd-dev zlib1g-dev
)
if [[ ${1:-} == --tests ]]; then
    needed+=(
        clang-19 clang-format-19 clang-tidy-19 libclang-rt-19-dev shellcheck apache2-utils buildah docker-registry
        curl file git isal jq musl-dev openssl patchelf podman rpm runc skopeo squashfs-tools time umoci zstd
    )
    # Docker's own packages conflict with the distribution's.
    [[ -x /usr/bin/dockerd || -x /usr/sbin/dockerd ]] || needed+=(docker.io)
    [[ -x /usr/bin/docker ]] || wanted+=(docker-cli docker-buildx)
fi

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2> /dev/null) =~ (^|$'\n')installed ]]; }
is_offered() { [[ $(LC_ALL=C apt-cache policy "$1") =~ Candidate:\ [0-9] ]]; }

list_missing() {
    local package version
    for package in "${needed[@]}"; do is_installed "$package" || echo "$package"; done
    for package in "${wanted[@]}"; do is_installed "$package" || ! is_offered "$package" || echo "$package"; done
    # The packages of two Boosts conflict, so one that is installed stays.
    for version in 1.83 1.81; do
        if [[ ! -e /usr/include/boost ]] || is_installed "libboost$version-dev"; then
            is_offered "libboost-url$version-dev" || continue
            for package in libboost{,-json,-url}"$version"-dev; do is_installed "$package" || echo "$package"; done
            break
        fi
    done
}

# shellcheck disable=SC2016 # apt expands the field
[[ -n $(list_missing) || -z $(apt-get indextargets --format '$(FILENAME)') ]] || exit 0
as_root=(env DEBIAN_FRONTEND=noninteractive)
if ((EUID != 0)); then
    if ! command -v sudo > /dev/null; then
        echo "Without root, these packages are not installed: $(list_missing | xargs)" >&2
        exit 0
    fi
    as_root=(sudo "${as_root[@]}")
fi
"${as_root[@]}" apt-get update -qq
mapfile -t missing < <(list_missing)
"${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" > /dev/null
