# Each week, compares the scan with the newest release of each described package.
name: latest
on:
  schedule:
    - cron: '17 4 * * 1'
  workflow_dispatch:
permissions:
  contents: read
jobs:
  latest:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    container:
      image: debian:12
      options: --privileged
      volumes: ['/mnt:/mnt']
    steps:
      - uses: actions/checkout@v6
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates curl debootstrap python3-pip
      - run: curl -fsSL https://conda.anaconda.org/conda-forge/linux-64/micromamba-2.0.5-0.tar.bz2 | tar -xj -C /usr/local bin/micromamba
      - run: ci/latest.sh --work /mnt/latest
