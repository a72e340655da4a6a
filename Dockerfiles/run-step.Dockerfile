# Checks an image as its own last step. The executable is mounted, so it adds nothing to the image.
ARG IMGCHECK_IMAGE=localhost/imgcheck:0.1.0
ARG BASE=nvidia/cuda:12.9.1-cudnn-runtime-ubuntu22.04
FROM ${IMGCHECK_IMAGE} AS imgcheck

FROM ${BASE}
# Your own steps go here. A scan from inside sees only the ENV lines above it, and no ENTRYPOINT.
RUN --mount=type=bind,from=imgcheck,source=/imgcheck,target=/imgcheck /imgcheck scan
