# From the repository's root: docker build -f docker/Dockerfile -t stream-nb .
FROM python:3.14-slim AS build
COPY . /source
RUN python -m venv /opt/stream-nb && /opt/stream-nb/bin/pip install --no-cache-dir "/source[librdkafka]"

FROM python:3.14-slim
COPY --from=build /opt/stream-nb /opt/stream-nb
RUN useradd --uid 10001 --create-home --home-dir /data stream-nb
# The package is read-only to this user, so compiled kernels are kept with the state.
ENV PATH=/opt/stream-nb/bin:$PATH NUMBA_CACHE_DIR=/data/kernels
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["stream-nb"]
CMD ["--help"]
