# From the top of the repository: docker build -f examples/deploy/Dockerfile -t billing .
FROM debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends \
    g++ cmake ninja-build libboost1.81-dev libssl-dev nlohmann-json3-dev libcli11-dev
COPY CMakeLists.txt LICENSE /source/
COPY cmake /source/cmake
COPY include /source/include
COPY src /source/src
RUN cmake -S /source -B /build -G Ninja -DCMAKE_UNITY_BUILD=ON -DBUILD_TESTING=OFF \
    -DLEASEHOLD_KUBECONFIG=OFF -DLEASEHOLD_NOMAD=OFF \
    && cmake --build /build && strip /build/leasehold

FROM debian:12-slim
# curl is for the leader-service overlay alone.
RUN apt-get update && apt-get install -y --no-install-recommends libssl3 curl && rm -rf /var/lib/apt/lists/*
COPY --from=build /build/leasehold /usr/local/bin/
# Copy your own program here.
USER 65532:65532
ENTRYPOINT ["leasehold"]
