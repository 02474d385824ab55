ARG BASE=debian:12-slim

FROM ${BASE} AS build
WORKDIR /kslate
COPY scripts/setup.sh scripts/
RUN scripts/setup.sh build
COPY CMakeLists.txt CMakePresets.json ./
COPY cmake cmake
COPY packaging packaging
COPY proto proto
COPY src src
COPY studio studio
RUN cmake --preset release -DBUILD_TESTING=OFF \
 && cmake --build build/release --target kslate --parallel "$(nproc)" \
 && strip bin/kslate

FROM ${BASE}
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates \
      libc6 libcurl4 libfmt9 libgcc-s1 libmimalloc2.0 libpq5 libprometheus-cpp-core1.0 libssl3 libstdc++6 \
 && rm -rf /var/lib/apt/lists/* \
 && groupadd --gid 65532 kslate \
 && useradd --uid 65532 --gid 65532 --no-log-init --home-dir /var/lib/kslate --shell /usr/sbin/nologin kslate \
 && install -d -o kslate -g kslate /var/lib/kslate
COPY --from=build /kslate/bin/kslate /usr/local/bin/kslate
USER 65532:65532
WORKDIR /var/lib/kslate
# Fails the build if a library is missing.
RUN kslate version
EXPOSE 8080
ENTRYPOINT ["kslate"]
CMD ["--help"]
