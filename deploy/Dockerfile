# From the project's root: docker build -f deploy/Dockerfile -t abovefold .
FROM python:3.12-slim AS build
# For any dependency that has no wheel for this processor.
RUN apt-get update && apt-get install -y --no-install-recommends g++
COPY . /source
RUN python -m venv /opt/abovefold && /opt/abovefold/bin/pip install --no-cache-dir /source

FROM python:3.12-slim
COPY --from=build /opt/abovefold /opt/abovefold
RUN useradd --system --uid 10001 abovefold && install -d -o abovefold -m 700 /data
ENV PATH=/opt/abovefold/bin:$PATH ABOVEFOLD_DATA_DIR=/data PYTHONUNBUFFERED=1
USER abovefold
WORKDIR /data
# It holds acknowledged events until they are in the database: never share or discard it.
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz', timeout=3)"]
CMD ["abovefold", "serve", "--host", "0.0.0.0"]
