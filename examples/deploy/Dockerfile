# Puts leasehold into an image of your own, for `leasehold run`. The command is static, so any base will do.
# With the leasehold image loaded (see docs/install.md): docker build -t billing:1.0.0 examples/deploy
FROM leasehold:0.3.0 AS leasehold

FROM debian:12-slim
# curl is for the leader-service overlay alone.
RUN apt-get update && apt-get install -y --no-install-recommends curl && rm -rf /var/lib/apt/lists/*
COPY --from=leasehold /usr/local/bin/leasehold /usr/local/bin/
COPY --from=leasehold /usr/share/doc/leasehold /usr/share/doc/leasehold
# Copy your own program here.
USER 65532:65532
ENTRYPOINT ["leasehold"]
