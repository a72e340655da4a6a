#!/usr/bin/env bash
# Makes the tarball and the .deb in build/packages, and tries each outside the checkout on the image of ci/demo.sh.
set -euo pipefail
cd "$(dirname "$0")/.."

cpack --config build/CPackConfig.cmake -B build/packages > /dev/null
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
dpkg-deb -x build/packages/imgcheck_*.deb "$work/deb"
tar -xf build/packages/imgcheck-*.tar.gz -C "$work"

for prefix in "$work"/deb/usr "$work"/imgcheck-*; do
    ls "$prefix"/share/{man/man1/imgcheck.1,bash-completion/completions/imgcheck,doc/imgcheck/NOTICES.md} > /dev/null
    bash -n "$prefix/share/bash-completion/completions/imgcheck"
    (($(stat -c %s "$prefix/bin/imgcheck") < 15000000))
    "$prefix/bin/imgcheck" scan oci:build/demo/image --no-cache --fail-on never | grep -q library-off-path
done
ls build/packages/*.{deb,tar.gz}
