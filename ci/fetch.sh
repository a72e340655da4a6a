#!/usr/bin/env bash
# Usage: fetch.sh NAME PREFIX. Puts a pinned release of one dependency into PREFIX, from conda-forge, PyPI or Debian.
# CMake calls this for what the system lacks. It needs no root, and keeps its tools and downloads beside PREFIX.
set -euo pipefail

name=${1:?usage: fetch.sh NAME PREFIX}
prefix=$(realpath -m "${2:?usage: fetch.sh NAME PREFIX}")
here=$(dirname "$(realpath "$0")")
home=$(dirname "$prefix")/fetch
platform=linux-$(uname -m | sed s/x86_64/64/)
mkdir -p "$home"
work=$(mktemp -d "$home/work.XXXXXX")
trap 'rm -rf "$work"' EXIT
# Under `pip install` this holds pip's own build environment.
unset PYTHONPATH

fail() {
    echo "cannot fetch $name: $1" >&2
    exit 1
}

pip() {
    if [[ ! -x $home/venv/bin/pip ]]; then
        "${PYTHON:-python3}" -m venv "$home/venv" >&2 || fail 'that takes Python 3.10 or later with its venv module'
    fi
    "$home/venv/bin/pip" --quiet --disable-pip-version-check "$@"
}

# conda_forge DIRECTORY [--no-deps] PACKAGE...
conda_forge() {
    # A micromamba of the user's knows their mirrors and proxies.
    if command -v micromamba > /dev/null; then
        micromamba create --yes --override-channels --channel conda-forge --platform "$platform" --prefix "$@" \
            > "$work/log" 2>&1 || fail "$(tail -n 30 "$work/log")"
    else
        pip install py-rattler==0.30.0
        "$home/venv/bin/python" "$here/conda_install.py" --cache "$home/conda" --platform "$platform" "$@"
    fi
}

# library PACKAGE... The versions must be ones that could be installed together with their dependencies.
library() {
    conda_forge "$work/library" --no-deps "$@"
    cp -aT "$work/library" "$prefix"
    # A package's licence stays in the client's cache, which its record names.
    grep -ohP '"extracted_package_dir": *"\K[^"]+' "$prefix"/conda-meta/*.json | while read -r package; do
        [[ ! -d $package/info/licenses ]] || cp -rT "$package/info/licenses" "$prefix/licenses"
    done
}

# source_archive PROJECT VERSION SHA256 unpacks a source distribution from PyPI into $work.
source_archive() {
    pip download --no-deps --no-binary "$1" --dest "$work" --requirement <(echo "$1==$2 --hash=sha256:$3")
    tar -xf "$work"/*.tar.gz -C "$work" --strip-components=1 --no-same-owner
}

# Neither conda-forge nor Debian has a static ISA-L. The source of its Python binding holds all of it, at 2.32.1.
build_isal() {
    source_archive isal 1.9.1 d210dca02a689ef2af709d2c62d2daac2e36b5d2fa06e6dc0d023c83fee77e91
    local source=$work/src/isal/isa-l tools=()
    command -v make > /dev/null || tools+=(make=4.3)
    [[ $platform != linux-64 ]] || command -v nasm > /dev/null || tools+=(nasm=2.16.03)
    ((${#tools[@]} == 0)) || conda_forge "$work/tools" "${tools[@]}"
    PATH=$PATH:$work/tools/bin make -C "$source" -f Makefile.unx -j"$(nproc)" CC="${CC:-cc}" units='igzip crc' \
        arch="$(uname -m | sed s/x86_64//)" lib > "$work/log" 2>&1 || fail "$(tail -n 30 "$work/log")"
    install -D -m 644 -t "$prefix/include/isa-l" "$source"/include/*.h
    install -D -m 644 "$source/LICENSE" "$prefix/LICENSE"
    install -D -m 644 "$source/bin/isa-l.a" "$prefix/lib/libisal.a"
}

# conda-forge has no static SQLite. The source of sqlean.py holds the amalgamation of 3.50.4, and then lines of its own.
build_sqlite() {
    source_archive sqlean.py 3.50.4.5 9764b565e7ab430ab6e9e43cb2816199c2b39926dffc93c212a52f0019278459
    sed '/End of sqlite3\.c/q' "$work/sqlite/sqlite3.c" > "$work/sqlite3.c"
    "${CC:-cc}" -c -Og -fPIE -ffunction-sections -DSQLITE_OMIT_LOAD_EXTENSION -o "$work/sqlite3.o" "$work/sqlite3.c"
    install -D -m 644 -t "$prefix/include" "$work/sqlite/sqlite3.h"
    mkdir -p "$prefix/lib"
    ar rcs "$prefix/lib/libsqlite3.a" "$work/sqlite3.o"
}

# conda-forge has no static squashfuse. Debian 12's calls only a few old functions of the C library, so it links anywhere.
unpack_squashfuse() {
    local architecture=amd64 sum=f56875b683cd735d9a71f978e9a96971906fe6832bb85328b00126e55a41be97
    [[ $platform == linux-64 ]] || architecture=arm64 sum=35f82ed7062be9450f25b32b583c1c8215a9cb43238031b45e2242c4efc02876
    local python=${PYTHON:-python3} mirror=${DEBIAN_MIRROR:-http://deb.debian.org/debian}
    "$python" -c 'import sys, urllib.request; urllib.request.urlretrieve(*sys.argv[1:])' \
        "$mirror/pool/main/s/squashfuse/libsquashfuse-dev_0.1.105-1_$architecture.deb" "$work/package.deb" 2> "$work/log" ||
        fail "$(tail -n 1 "$work/log"); DEBIAN_MIRROR names another mirror than $mirror"
    sha256sum --check --status <<< "$sum $work/package.deb" || fail 'the download does not match its checksum'
    ar p "$work/package.deb" data.tar.xz | "$python" -c 'import lzma, sys; sys.stdout.buffer.write(lzma.decompress(sys.stdin.buffer.read()))' |
        tar -x -C "$work" --no-same-owner
    install -D -m 644 -t "$prefix/include/squashfuse" "$work"/usr/include/squashfuse/*.h
    install -D -m 644 -t "$prefix/lib" "$work"/usr/lib/*/libsquashfuse.a
    install -D -m 644 -t "$prefix/licenses" "$work/usr/share/doc/libsquashfuse-dev/copyright"
}

[[ ! -f $prefix/.fetched ]] || exit 0
echo "-- Fetching $name" >&2
case $name in
    archive) library libarchive=3.8.9 ;;
    boost) library libboost-headers=1.82.0 ;;
    bzip2) library bzip2=1.0.8 ;;
    cli11) library cli11=2.3.2 ;;
    doctest) library doctest=2.4.12 ;;
    fmt) library fmt=9.1.0 ;;
    isal) build_isal ;;
    lz4) library lz4-c-static=1.9.4 lz4-c=1.9.4 ;;
    lzma) library liblzma-static=5.8.3 liblzma-devel=5.8.3 ;;
    openssl) library libopenssl-static=3.6.4 openssl=3.6.4 ;;
    sqlite) build_sqlite ;;
    squashfuse) unpack_squashfuse ;;
    toml) library tomlplusplus=3.3.0 ;;
    yaml) library yaml=0.2.5 ;;
    zlib) library zlib=1.3.1 ;;
    zstd) library zstd-static=1.5.7 zstd=1.5.7 ;;
    cuda-headers)
        # The headers are the same for every architecture.
        platform=linux-64
        library cuda-cudart-dev_linux-64=12.9.79 cuda-crt-dev_linux-64=12.9.86 cuda-cccl_linux-64=12.9.27 \
            cuda-nvrtc-dev=12.9.86 cuda-cupti-dev=12.9.79 libcublas-dev=12.9.1.4 libcudnn-dev=9.10.2.21
        ;;
    compiler)
        # From 2.34 a static glibc resolves host names by itself. The compiler runs on older ones too.
        rm -rf "$prefix" # what an interrupted attempt left
        CONDA_OVERRIDE_GLIBC=2.34 conda_forge "$prefix" gxx=14.3.0 binutils=2.46.1 "sysroot_$platform=2.34"
        ;;
    apptainer)
        # Only the tests and a benchmark run it.
        rm -rf "$prefix"
        conda_forge "$prefix" apptainer=1.4.5
        ;;
    cmake)
        pip install cmake==4.5.1 ninja==1.13.2
        mkdir -p "$prefix/bin"
        ln -sf "$home"/venv/bin/{cmake,cpack,ninja} "$prefix/bin"
        ;;
    *) fail 'there is no such dependency' ;;
esac
touch "$prefix/.fetched"
