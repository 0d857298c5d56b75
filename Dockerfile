# Any Debian 12 image with `python` 3.11 to 3.13 will do: see `make image`.
ARG BASE=python:3.12-slim-bookworm

FROM $BASE AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/greenroom \
 && /opt/greenroom/bin/pip install --no-cache-dir -c constraints.txt .

FROM $BASE
COPY --from=build /opt/greenroom /opt/greenroom
# For `greenroom backup` and `restore`. Bookworm's is version 15, like the compose file's server.
RUN apt-get update && apt-get install -y --no-install-recommends postgresql-client \
 && rm -r /var/lib/apt/lists
RUN useradd --uid 10001 --create-home greenroom && install -d -o greenroom -m 700 /data
COPY LICENSE THIRD-PARTY.md /usr/share/doc/greenroom/
USER 10001
# Importing librosa needs a folder that numba may write to, even on a read-only root.
ENV PATH=/opt/greenroom/bin:$PATH GREENROOM_DATA_DIR=/data NUMBA_CACHE_DIR=/data/cache
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=30s CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz', timeout=5)"]
CMD ["greenroom", "serve", "--host", "0.0.0.0"]
