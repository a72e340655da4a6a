# Says in one comment what a pull request changes in the image, without building it. For a repository that has imgcheck
# as a submodule in tools/imgcheck.
name: preview
on: pull_request
permissions:
  contents: read
  pull-requests: write
jobs:
  preview:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          submodules: true
          # The merge commit, and the target branch as its first parent.
          fetch-depth: 2
      - uses: actions/cache@v5
        with:
          path: ${{ runner.temp }}/imgcheck
          key: imgcheck-preview-${{ github.run_id }}
          restore-keys: imgcheck-preview-
      # uv resolves what is not pinned.
      - run: pipx install uv
      - shell: bash
        env:
          ARGUMENTS: --gpu=H100 --driver=535
          PULL_REQUEST: ${{ github.event.pull_request.number }}
          TOKEN: ${{ github.token }}
        run: |
          imgcheck=$(tools/imgcheck/ci/github-action/install.sh "$RUNNER_TEMP/imgcheck")
          read -ra flags <<< "$ARGUMENTS"
          flags+=(--cache-dir "$RUNNER_TEMP/imgcheck/cache" --format markdown)
          git worktree add --quiet --detach "$RUNNER_TEMP/target" HEAD^1
          result=$RUNNER_TEMP/preview.md
          status=0
          "$imgcheck" diff "preview:$RUNNER_TEMP/target" preview:. "${flags[@]}" > "$result" || status=$?
          # If the target branch cannot be previewed, the pull request is judged alone.
          if ((status == 2)); then
            status=0
            "$imgcheck" preview --strict "${flags[@]}" > "$result" || status=$?
          fi
          ((status != 2)) || echo 'imgcheck could not preview the image. The log of the job says why.' > "$result"
          cat "$result" >> "$GITHUB_STEP_SUMMARY"

          mark='<!-- imgcheck preview -->'
          issues=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues
          api() { curl --fail --silent --show-error -H "Authorization: Bearer $TOKEN" "$@"; }
          id=$(api "$issues/$PULL_REQUEST/comments?per_page=100" |
            jq --arg mark "$mark" 'map(select(.user.type == "Bot" and (.body | startswith($mark))))[0].id // empty')
          place=(-X POST "$issues/$PULL_REQUEST/comments")
          [[ -z $id ]] || place=(-X PATCH "$issues/comments/$id")
          # The token of a pull request from a fork cannot comment, which leaves the job's summary.
          jq -Rs --arg mark "$mark" '{body: ($mark + "\n" + .[:60000])}' "$result" |
            api "${place[@]}" --data-binary @- -o /dev/null || echo 'The comment could not be written.'
          exit "$status"
