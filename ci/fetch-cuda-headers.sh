#!/usr/bin/env bash
# Puts the CUDA, cuDNN and CUPTI headers into DIRECTORY, from NVIDIA's wheels. CMake calls this when it finds no toolkit.
set -euo pipefail

directory=${1:?usage: fetch-cuda-headers.sh DIRECTORY}
wheels=(
    nvidia-cuda-runtime-cu12==12.1.105 nvidia-cuda-nvcc-cu12==12.1.105 nvidia-cuda-cccl-cu12==12.9.27
    nvidia-cuda-nvrtc-cu12==12.1.105 nvidia-cuda-cupti-cu12==12.1.105 nvidia-cublas-cu12==12.1.3.1
    nvidia-cudnn-cu12==9.1.0.70
)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python3 -m venv "$work/venv"
"$work/venv/bin/pip" download -q --no-deps --no-cache-dir --disable-pip-version-check -d "$work" "${wheels[@]}"
for wheel in "$work"/*.whl; do
    unzip -q -o "$wheel" 'nvidia/*/include/*' -d "$work"
done
mkdir -p "$directory"
cp -r "$work"/nvidia/*/include/. "$directory"
