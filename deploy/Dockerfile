# One image for every service. From the project's top folder:
#   docker build -f deploy/Dockerfile -t cautious .
# BASE may be any Debian image that has python and pip.
ARG BASE=python:3.11-slim
FROM $BASE AS base
# LightGBM needs OpenMP, and Compose makes Dask's key with OpenSSL.
# Prefect's chart for Kubernetes starts its image through tini and /opt/prefect/entrypoint.sh.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 openssl tini \
    && rm -rf /var/lib/apt/lists/* \
    && mkdir /opt/prefect \
    && ln -s /usr/bin/env /opt/prefect/entrypoint.sh
ENV PATH=/opt/cautious/bin:$PATH DO_NOT_TRACK=1

FROM base AS build
RUN pip install --no-cache-dir uv==0.13.15
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY cautious cautious
COPY flows flows
# uv installs the tested versions that pyproject.toml pins.
RUN UV_PROJECT_ENVIRONMENT=/opt/cautious uv sync --no-dev --all-extras --no-editable --no-cache
# For this machine's type of CPU. On another, a container compiles its own code on first use.
# -P makes Python take the installed package, and not the copy in this folder.
RUN python -P -m cautious.jobs.precompile

FROM base
# Give the owner of the data folder's number, so that results can be written there. It may be 0.
ARG UID=1000
RUN useradd --create-home --non-unique --uid "$UID" cautious
RUN install -d -o cautious /home/cautious/.prefect /home/cautious/.cache /home/cautious/.dask-key /data
COPY --from=build /opt/cautious /opt/cautious
ENV HOME=/home/cautious
USER cautious
WORKDIR /home/cautious
CMD ["cautious", "--help"]
