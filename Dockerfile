FROM python:3.11-slim-bookworm AS build
ENV UV_PROJECT_ENVIRONMENT=/opt/genejury UV_COMPILE_BYTECODE=1 UV_LINK_MODE=copy UV_PYTHON_DOWNLOADS=never
WORKDIR /source
RUN pip install --no-cache-dir uv==0.14.0
# The dependencies come first, so that a change to the code leaves their layer in the cache.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --extra anndata --extra dask --no-install-project
COPY README.md LICENSE ./
COPY migrations migrations
COPY models models
COPY app app
RUN uv sync --frozen --no-dev --extra anndata --extra dask --no-editable

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --no-log-init genejury && install --directory --owner genejury /data
COPY --from=build /opt/genejury /opt/genejury
# Without GENEJURY_DATABASE_URL, the database is /data/genejury/genejury.db. Nothing else is written outside /tmp.
ENV PATH=/opt/genejury/bin:$PATH XDG_DATA_HOME=/data HOME=/tmp
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["genejury", "serve", "--host", "0.0.0.0", "--port", "8000"]
