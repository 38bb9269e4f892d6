FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=devel
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags "-s -w -X main.release=$VERSION" -o /out/topicwarden ./cmd/topicwarden
RUN mkdir -m 1777 /out/tmp && cp LICENSE /out/

# Nothing but the binary, its licence, a /tmp for the demo, and the roots that verify brokers, webhooks and token issuers.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/ /
USER 65532:65532
ENTRYPOINT ["/topicwarden"]
CMD ["serve"]
