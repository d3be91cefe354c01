FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags=-s -o /image/bin/ ./cmd/producer ./cmd/worker
RUN mkdir -p /writable/cache /writable/out /writable/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /image/bin/ /bin/
COPY --from=build --chown=65532:65532 /writable/ /
COPY LICENSE /
ENV PATH=/bin HOME=/tmp
USER 65532:65532
CMD ["producer", "--help"]
