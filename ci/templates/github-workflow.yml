# For a repository that has imgcheck as a submodule in tools/imgcheck.
name: image
on: [push, pull_request]
permissions:
  contents: read
  # To upload the SARIF report.
  actions: read
  security-events: write
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          submodules: true
      - run: docker build -t app .
      - uses: ./tools/imgcheck/ci/github-action
        with:
          image: docker-daemon:app
          dockerfile: Dockerfile
          strict: true
          arguments: |
            --gpu=H100
            --driver=535
      # A private repository needs GitHub Code Security for this step. Without it, delete the step.
      - if: ${{ !cancelled() && hashFiles('imgcheck.sarif') != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: imgcheck.sarif
