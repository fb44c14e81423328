# From the top of the repository: docker build -f packaging/Dockerfile -t workaholic .
FROM golang:1.27-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w" -o /workaholic .

# Jobs are ordinary programs, so the image is an ordinary system to build on.
FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates redis-server tzdata \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --home-dir /var/lib/workaholic workaholic \
 && install -d -o workaholic -g workaholic -m 700 /var/lib/workaholic
COPY --from=build /workaholic /usr/bin/workaholic
COPY internal/starter/worklist.json /etc/workaholic/worklist.json

USER 10001:10001
WORKDIR /etc/workaholic
ENV WORKAHOLIC_STATE_DIR=/var/lib/workaholic
VOLUME /var/lib/workaholic
EXPOSE 8007
HEALTHCHECK CMD ["workaholic", "health"]
ENTRYPOINT ["workaholic"]
CMD ["up"]
