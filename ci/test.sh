#!/usr/bin/env bash
# Installs what is missing, builds, and runs every check. The tests that use chroot or an engine need root.
set -euo pipefail
cd "$(dirname "$0")/.."
source ci/tools.sh

step() { printf '\n== %s (%d s)\n' "$1" "$SECONDS"; }

# Debian from 12 and Ubuntu from 24.04 package the engines, the registry and the linters that the checks use.
has_packages_for_checks() {
    # shellcheck source=/dev/null
    source /etc/os-release
    local release=${VERSION_ID:-99}
    [[ $ID == debian && ${release%%.*} -ge 12 || $ID == ubuntu && ${release%%.*} -ge 24 ]]
}

if ! has_packages_for_checks; then
    step 'build and demo'
    ci/demo.sh | grep 'error\[library-off-path\].*libcupti.so.11.8'
    step 'unit tests'
    quietly cmake --build --preset tests
    build/tests/unit_tests
    step 'the unit tests passed; the other checks need Debian 12, Ubuntu 24.04 or a later release'
    exit
fi

step 'set-up'
ci/setup.sh --tests
ci/fetch.sh apptainer build/dependencies/apptainer
tools=build/tools/bin
[[ -x $tools/python ]] || python3 -m venv build/tools
$tools/pip install -q --disable-pip-version-check -r ci/requirements.txt

step 'format and lint'
find src kernels tests images -name '*.[ch]pp' -print0 -o -name '*.cu' -print0 -o -name '*.cuh' -print0 |
    xargs -0 clang-format-19 --dry-run --Werror
shellcheck -x .ci/run ci/*.sh ci/github-action/*.sh
$tools/ruff format --check -q src tests ci
$tools/ruff check -q src tests ci
$tools/mypy src/app/validate/observe.py src/model/frameworks/known/*.py ci/*.py

step 'build'
cmake --preset default > /dev/null
quietly cmake --build --preset tests -- --quiet

# The tests often wait or use one core, so this runs beside them, as a process group of its own that a failure ends.
set -m
nice ci/analyse.sh < /dev/null > build/analysis.log 2>&1 &
analysis=$!
set +m
trap 'kill -- "-$analysis" 2> /dev/null || true' EXIT

step 'generated files'
ci/generate.sh --check

step 'unit tests'
build/tests/unit_tests

step 'end-to-end tests'
$tools/pytest -q -n 2 --dist loadfile

step 'real wheels and packages'
ci/demo.sh > build/demo.txt
grep 'error\[library-off-path\].*libcupti.so.11.8' build/demo.txt
ci/package.sh

step 'sanitizers and clang-tidy'
wait "$analysis" || status=$?
trap - EXIT
cat build/analysis.log
((${status:-0} == 0))

step 'all checks passed'
