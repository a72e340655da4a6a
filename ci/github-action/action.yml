name: imgcheck
description: Finds what will fail to load in a CUDA image, without a GPU
inputs:
  image:
    description: The image, as imgcheck names it
    required: true
  dockerfile:
    description: Its Dockerfile, so that findings point at lines
    default: ''
  arguments:
    description: More arguments for `imgcheck scan`, one on each line
    default: ''
  sarif:
    description: Where to write the SARIF report
    default: imgcheck.sarif
runs:
  using: composite
  steps:
    - uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/imgcheck
        key: imgcheck-${{ runner.arch }}-${{ github.run_id }}
        restore-keys: imgcheck-${{ runner.arch }}-
    - shell: bash
      # Inputs go through variables, so that they are never read as shell syntax.
      env:
        IMAGE: ${{ inputs.image }}
        DOCKERFILE: ${{ inputs.dockerfile }}
        MORE_ARGUMENTS: ${{ inputs.arguments }}
        SARIF: ${{ inputs.sarif }}
      run: '"$GITHUB_ACTION_PATH/run.sh"'
