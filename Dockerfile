# The image of `ringkit controller` and `ringkit observe`: docker build -t ringkit-controller:0.1.0 .
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml README.md requirements-dev.txt ./
COPY charts charts
COPY hld-template hld-template
COPY pipelines pipelines
COPY ringkit ringkit
# The constraints give the image the versions that the tests ran with.
RUN python -m venv /opt/ringkit \
    && /opt/ringkit/bin/pip install --no-cache-dir --constraint requirements-dev.txt '.[controller,cluster]'

FROM python:3.11-slim
# The observer reads and writes git repositories.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git openssh-client \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/ringkit /opt/ringkit
# nobody, by number so that runAsNonRoot can verify it
USER 65534:65534
ENTRYPOINT ["/opt/ringkit/bin/ringkit", "controller"]
