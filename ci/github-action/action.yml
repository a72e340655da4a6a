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
  strict:
    description: Whether an unproven image fails the job, `true` or `false`
    default: 'true'
  sarif:
    description: Where to write the SARIF report
    default: imgcheck.sarif
  releases:
    description: The address of imgcheck's releases, if they are not in the repository that this action comes from
    default: ''
runs:
  using: composite
  steps:
    - id: cache
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/imgcheck
        key: imgcheck-${{ runner.arch }}-${{ github.run_id }}-${{ github.run_attempt }}-${{ github.job }}
        restore-keys: imgcheck-${{ runner.arch }}-
    - shell: bash
      # Inputs go through variables, so that they are never read as shell syntax.
      env:
        IMAGE: ${{ inputs.image }}
        DOCKERFILE: ${{ inputs.dockerfile }}
        MORE_ARGUMENTS: ${{ inputs.arguments }}
        STRICT: ${{ inputs.strict }}
        SARIF: ${{ inputs.sarif }}
        RELEASES: ${{ inputs.releases }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: '"$GITHUB_ACTION_PATH/run.sh"'
    # A scan with findings fails the job, and the next run needs its layers all the more.
    - if: ${{ !cancelled() }}
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/imgcheck
        key: ${{ steps.cache.outputs.cache-primary-key }}
