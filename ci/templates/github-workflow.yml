# For a repository that has imgcheck as a submodule in tools/imgcheck.
name: image
on: [push, pull_request]
permissions:
  contents: read
  security-events: write
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - run: docker build -t app .
      - uses: ./tools/imgcheck/ci/github-action
        with:
          image: docker-daemon:app
          dockerfile: Dockerfile
          arguments: |
            --gpu=H100
            --driver=535
      - if: always() && hashFiles('imgcheck.sarif') != ''
        uses: github/codeql-action/upload-sarif@v3
        with:
          sarif_file: imgcheck.sarif
