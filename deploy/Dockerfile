# From the root of the checkout, for TARGET in segmenter, selector and trainer:
#   docker build --file deploy/Dockerfile --target TARGET --tag weiseg-TARGET:0.2.0 .
ARG PYTHON_IMAGE=python:3.11-slim-bookworm

FROM $PYTHON_IMAGE AS base-packages
RUN python3 -m venv /opt/weiseg
ENV PATH=/opt/weiseg/bin:$PATH PIP_NO_CACHE_DIR=1
WORKDIR /src
COPY . .
# This compiles the kernels, which suit only the version of numba that compiled them.
RUN PIP_CONSTRAINT=$PWD/constraints.txt PIP_BUILD_CONSTRAINT=$PWD/constraints.txt \
    python3 -m pip wheel --no-deps --wheel-dir dist .
RUN python3 -m pip install --constraint constraints.txt dist/*.whl

FROM base-packages AS train-packages
# Empty means pip's own index, whose build for Linux brings CUDA.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN python3 -m pip install --constraint constraints.txt --no-deps ${TORCH_INDEX:+--index-url $TORCH_INDEX} torch
RUN python3 -m pip install --constraint constraints.txt "$(echo dist/*.whl)[train]"

# The root can be read-only: a service writes only under /data and /tmp.
FROM $PYTHON_IMAGE AS runtime
RUN useradd --uid 10001 --user-group --home-dir /tmp weiseg && install -d -o weiseg -g weiseg /data
ENV PATH=/opt/weiseg/bin:$PATH \
    HOME=/tmp \
    TMPDIR=/tmp \
    NUMBA_CACHE_DIR=/tmp/numba \
    WEISEG_DATA_DIR=/data \
    WEISEG_HOST=0.0.0.0 \
    WEISEG_PORT=50051 \
    WEISEG_HTTP_PORT=8051 \
    WEISEG_HEALTH_PORT=50050 \
    WEISEG_METRICS_PORT=9464
USER 10001:10001
WORKDIR /data
EXPOSE 8051 9464 50050 50051
ENTRYPOINT ["weiseg"]

FROM runtime AS trainer
COPY --from=train-packages /opt/weiseg /opt/weiseg
CMD ["serve", "trainer"]

FROM runtime AS selector
COPY --from=base-packages /opt/weiseg /opt/weiseg
CMD ["serve", "selector"]

FROM runtime AS segmenter
COPY --from=base-packages /opt/weiseg /opt/weiseg
CMD ["serve", "segmenter"]
