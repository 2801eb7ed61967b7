# One image for every service. BASE is any Debian-like image with Python 3.11+.
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
RUN python3 -m venv /opt/son
COPY . /source
RUN /opt/son/bin/pip install --quiet --no-cache-dir --constraint /source/constraints.txt \
        '/source[postgres,o1]' \
    && /opt/son/bin/pip uninstall --quiet --yes pip setuptools \
    && rm -rf /opt/son/lib/python*/site-packages/pyarrow/include \
    && find /opt/son -type d -name tests -prune -exec rm -rf {} +

FROM ${BASE}
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --no-create-home --home-dir /tmp son \
    && install -d -o son -g son /certs/nms /certs/radio /certs/agent /secrets /data
COPY --from=build /opt/son /opt/son
COPY deploy/first-start.sh /usr/local/bin/first-start
ENV PATH=/opt/son/bin:$PATH \
    NUMBA_CACHE_DIR=/tmp/numba \
    SON_CERTS_DIR=/certs \
    SON_RADIO_LISTEN=0.0.0.0:50051 \
    SON_NMS_LISTEN=0.0.0.0:50052 \
    SON_X2_LISTEN=0.0.0.0:50053 \
    SON_HTTP_LISTEN=0.0.0.0:8000
USER 10001:10001
WORKDIR /data
CMD ["son", "--help"]
