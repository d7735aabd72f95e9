# The image for deploy/kubernetes. From the root of racehunt's repository:
#
#   docker build -f deploy/Dockerfile --build-context project=../your-module -t racehunt-soak .
#
# Without --build-context it holds only the built-in scenarios.
FROM scratch AS project

# The project's history and secrets stay in this stage, which is not pushed.
FROM golang:1.26 AS source
COPY --from=project / /go/src/checkout
WORKDIR /go/src/checkout
RUN find . \( -name .git -o \( -name '.env*' -not -path '*/testdata/*' \) \) -prune -exec rm -rf {} +

# racehunt builds its workers as it runs, so Go and a C compiler stay in the image.
FROM golang:1.26
COPY --chmod=755 deploy/racehunt-soak /usr/local/bin/
ENV HOME=/go/home
# The base image sets "local", and your go.mod may ask for a later Go.
ENV GOTOOLCHAIN=auto
USER 65532:65532

COPY --chown=65532:65532 . /go/src/racehunt
WORKDIR /go/src/racehunt
RUN go install -buildvcs=false ./cmd/racehunt
# This leaves the worker and the hooked standard library in the cache, for every pod.
RUN racehunt -scenario subagent -iters 1k -out "$(mktemp -d)"

COPY --from=source --chown=65532:65532 /go/src/checkout /go/src/project
WORKDIR /go/src/project
# This fetches that Go too, so that pods need no network.
RUN if [ -f go.mod ]; then go mod download; fi
CMD ["racehunt-soak"]
