#!/usr/bin/env bash
# Usage: bench-sif.sh FILE.sif... Times a scan of each beside `unsquashfs` of its filesystem, which it unpacks in TMPDIR.
# It exits with 1 if the scan takes longer, or 300 MB or more. A time is the best of RUNS (default 3).
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
imgcheck=${IMGCHECK:-$here/../build/imgcheck}
apptainer=$here/../build/dependencies/apptainer
(($#)) || { echo 'usage: bench-sif.sh FILE.sif...' >&2 && exit 2; }
"$here/fetch.sh" apptainer "$apptainer"
work=$(mktemp -d)
clear_root() { [[ ! -d $work/root ]] || { chmod -R u+rwX "$work/root" && rm -rf "$work/root"; }; }
trap 'clear_root; rm -rf "$work"' EXIT

# measure LABEL COMMAND...: prints a row, and sets $hundredths and $kilobytes.
measure() {
    local seconds own system
    for _ in $(seq "${RUNS:-3}"); do
        /usr/bin/time -a -o "$work/times" -f '%e %M %U %S' "${@:2}" > /dev/null
        clear_root
    done
    read -r seconds _ own system < <(sort -n "$work/times")
    kilobytes=$(cut -d ' ' -f 2 "$work/times" | sort -n | tail -n 1)
    hundredths=$((10#${seconds/./}))
    rm "$work/times"
    awk -v label="$1" -v s="$seconds" -v own="$own" -v kernel="$system" -v k="$kilobytes" \
        'BEGIN { printf "  %-12s %8.2f s %8.2f s processor %6.0f MB peak\n", label, s, own + kernel, k / 1024 }'
}

missed=0
for sif; do
    echo "$sif"
    offset=$("$apptainer/bin/apptainer" sif list "$sif" | awk -F '|' '/\*System/ { print $4 + 0 }')
    measure unsquashfs unsquashfs -quiet -no-progress -no-xattrs -offset "$offset" -dest "$work/root" "$sif"
    reference=$hundredths
    measure scan "$imgcheck" scan "$sif" --no-cache --fail-on never
    if ((hundredths <= reference && kilobytes * 1024 < 300000000)); then result=met; else result=MISSED missed=1; fi
    echo "    goal, no longer than unsquashfs and under 300 MB: $result"
done
exit "$missed"
