# hwflow with its pinned tools and the system libraries that Vivado needs.
# Vivado and its licence are mounted from the host. From the repository's root:
#   docker build -f docker/Dockerfile -t hwflow .
ARG BASE=debian:12-slim
FROM ${BASE}

RUN apt-get update -q \
    && DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends \
        ca-certificates g++ git make perl python3 python3-venv \
        libc6-dev-i386 libfontconfig1 libfreetype6 libglib2.0-0 libncurses5 libpixman-1-0 libsm6 \
        libtinfo5 libudev1 libx11-6 libxext6 libxi6 libxrender1 libxtst6 locales lsb-release \
        unzip zip \
    && localedef -i en_US -f UTF-8 en_US.UTF-8 \
    && rm -rf /var/lib/apt/lists/*

# Not in /opt: a host's Vivado may be mounted there.
COPY pyproject.toml README.md /hwflow/source/
COPY board /hwflow/source/board
COPY hwflow /hwflow/source/hwflow
ENV PATH=/hwflow/venv/bin:$PATH LANG=en_US.UTF-8
RUN python3 -m venv /hwflow/venv \
    && pip install --no-cache-dir /hwflow/source \
    && HWFLOW_CACHE=/hwflow hwflow doctor \
    && ln -s /hwflow/tools/*/bin/verilator /hwflow/tools/*/bin/yosys /usr/local/bin/ \
    && chmod -R a+rX /hwflow

# The caller's user has no account in the image, so it gets a name and a home that anyone can write.
ENV HWFLOW_VERILATOR=verilator HWFLOW_YOSYS=yosys HOME=/tmp USER=hwflow
USER nobody
WORKDIR /tmp
ENTRYPOINT ["hwflow"]
