# Says in one comment what a merge request changes in the image, without building it. Set IMGCHECK_IMAGE to the `ci` image
# of imgcheck, and IMGCHECK_TOKEN to a project access token with the scope `api`: the job's own token cannot comment.
imgcheck-preview:
  stage: test
  image: $IMGCHECK_IMAGE
  needs: []
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    ARGUMENTS: --gpu=H100 --driver=535
    GIT_DEPTH: 0
  cache:
    key: imgcheck-preview
    paths: [.imgcheck-cache]
    when: always
  before_script:
    - apt-get update -qq && apt-get install -y -qq --no-install-recommends curl git jq pipx
    # uv resolves what is not pinned.
    - PIPX_BIN_DIR=/usr/local/bin pipx install uv
  script:
    - |
      read -ra flags <<< "$ARGUMENTS"
      flags+=(--cache-dir .imgcheck-cache --format markdown)
      work=$(mktemp -d)
      git worktree add --quiet --detach "$work/target" "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
      status=0
      imgcheck diff "preview:$work/target" preview:. "${flags[@]}" > "$work/preview.md" || status=$?
      # If the target branch cannot be previewed, the merge request is judged alone.
      if ((status == 2)); then
        status=0
        imgcheck preview --strict "${flags[@]}" > "$work/preview.md" || status=$?
      fi
      ((status != 2)) || echo 'imgcheck could not preview the image. The log of the job says why.' > "$work/preview.md"
      cat "$work/preview.md"

      mark='<!-- imgcheck preview -->'
      notes=$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes
      api() { curl --fail --silent --show-error -H "PRIVATE-TOKEN: $IMGCHECK_TOKEN" -H 'Content-Type: application/json' "$@"; }
      id=$(api "$notes?per_page=100&sort=asc" |
        jq --arg mark "$mark" 'map(select(.body | startswith($mark)))[0].id // empty') || id=
      place=(-X POST "$notes")
      [[ -z $id ]] || place=(-X PUT "$notes/$id")
      jq -Rs --arg mark "$mark" '{body: ($mark + "\n" + .[:60000])}' "$work/preview.md" |
        api "${place[@]}" --data-binary @- -o /dev/null || echo 'The comment could not be written.'
      exit "$status"
