ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY service service
RUN python3 -m venv /opt/fitserve && /opt/fitserve/bin/pip install --no-cache-dir -c constraints.txt '.[all]'

FROM ${BASE}
RUN apt-get update && apt-get install -y --no-install-recommends curl libgomp1 && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /data fitserve && install -d -o fitserve -m 700 /data
COPY --from=build /opt/fitserve /opt/fitserve
ENV PATH=/opt/fitserve/bin:$PATH FITSERVE_HOST=0.0.0.0 FITSERVE_DATA_DIR=/data
USER 10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=60s CMD curl --fail --silent "http://127.0.0.1:${FITSERVE_PORT:-8000}/ready"
CMD ["fitserve", "serve"]
