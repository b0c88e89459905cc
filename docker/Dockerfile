# Build from the repository's root:
#   docker build -f docker/Dockerfile --target gpu -t icfusion:gpu .
#   docker build -f docker/Dockerfile --target cpu -t icfusion:cpu .
# The GPU image needs no CUDA base: pip brings the libraries, and NVIDIA's toolkit the driver.
# For a driver older than 580, add --build-arg GPU=gpu-cu12.

# FROM cannot read .python-version, so the build fails below if the two differ.
ARG BASE=docker.io/library/python:3.14-slim-trixie

FROM ${BASE} AS sources
# The image has no compiler. The packages that come as source hold only Python.
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_PREFER_BINARY=1
WORKDIR /src
COPY .python-version ./
RUN "python$(cat .python-version)" -m venv /opt/icfusion
COPY pyproject.toml constraints.txt README.md LICENSE NOTICE ./
COPY server server
COPY model model
COPY export export

FROM sources AS cpu-packages
RUN /opt/icfusion/bin/pip install -c constraints.txt ".[video]"

FROM sources AS gpu-packages
ARG GPU=gpu
RUN /opt/icfusion/bin/pip install -c constraints.txt ".[video,${GPU}]"

FROM ${BASE} AS runtime
RUN useradd --uid 10001 --create-home --groups video icfusion \
    && install --directory --mode 1777 /var/cache/icfusion
COPY docker/healthcheck.py /opt/healthcheck.py
ENV PATH=/opt/icfusion/bin:$PATH \
    ICFUSION_HOST=0.0.0.0 \
    ICFUSION_CACHE_DIR=/var/cache/icfusion \
    ICFUSION_LOG_FORMAT=json
USER 10001
VOLUME /var/cache/icfusion
EXPOSE 8000
# A first start builds the TensorRT engine, which takes minutes.
HEALTHCHECK --interval=10s --timeout=5s --start-period=20m CMD ["python3", "/opt/healthcheck.py"]
ENTRYPOINT ["icfusion"]
CMD ["serve"]

FROM runtime AS cpu
COPY --from=cpu-packages /opt/icfusion /opt/icfusion

FROM runtime AS gpu
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY --from=gpu-packages /opt/icfusion /opt/icfusion
