# Set IMGCHECK_IMAGE to the `ci` image of imgcheck, which docs/guides/installing.md describes. An earlier job must have pushed
# $IMAGE.
imgcheck:
  stage: test
  image: $IMGCHECK_IMAGE
  variables:
    IMAGE: $CI_REGISTRY_IMAGE:$CI_COMMIT_SHA
  cache:
    key: imgcheck
    paths: [.imgcheck-cache]
    when: always
  script:
    - >-
      export DOCKER_AUTH_CONFIG="{\"auths\": {\"$CI_REGISTRY\":
      {\"username\": \"$CI_REGISTRY_USER\", \"password\": \"$CI_REGISTRY_PASSWORD\"}}}"
    - >-
      imgcheck scan "docker://$IMAGE" -f Dockerfile --strict --cache-dir .imgcheck-cache
      --report gitlab=imgcheck-quality.json --report junit=imgcheck.xml --report html=imgcheck.html
  artifacts:
    when: always
    paths: [imgcheck.html]
    reports:
      codequality: imgcheck-quality.json
      junit: imgcheck.xml
