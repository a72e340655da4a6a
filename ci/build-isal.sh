#!/usr/bin/env bash
# Builds a static ISA-L into PREFIX from Debian's source archive. CMake calls this when it finds no libisal.a.
set -euo pipefail

prefix=${1:?usage: build-isal.sh PREFIX}
archive=pool/main/libi/libisal/libisal_2.30.0.orig.tar.xz
checksum=f363f1be3d657d5676cef5253ee2233e60116e2fa9c9de86881185bf81e0e4b8

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 777 "$work" # apt downloads as its own user

# shellcheck disable=SC2016 # apt expands the field
mirror=${DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)}
if [[ -z $mirror ]]; then
    echo "no Debian mirror is configured: run apt-get update, or set DEBIAN_MIRROR" >&2
    exit 1
fi
/usr/lib/apt/apt-helper download-file "${mirror%/}/$archive" "$work/isal.tar.xz" "SHA256:$checksum" > /dev/null
tar -xf "$work/isal.tar.xz" -C "$work" --strip-components=1
if ! make -s -C "$work" -f Makefile.unx -j"$(nproc)" arch="$(uname -m | sed 's/x86_64//')" lib > "$work/log" 2>&1; then
    cat "$work/log" >&2
    exit 1
fi
install -D -m 644 -t "$prefix/include/isa-l" "$work"/include/*.h
install -D -m 644 "$work/bin/isa-l.a" "$prefix/lib/libisal.a"
install -m 644 "$work/LICENSE" "$prefix/LICENSE"
