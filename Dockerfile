FROM python:3.13 AS build
RUN pip install --no-cache-dir uv
ENV UV_PROJECT_ENVIRONMENT=/opt/likewise UV_COMPILE_BYTECODE=1 UV_PYTHON_DOWNLOADS=never
WORKDIR /src
# Dependencies first, so that a change to the code does not install them again.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --extra postgres --no-install-project
COPY . .
# The version comes from git, to which the files that .dockerignore leaves out would look like changes.
RUN git ls-files --deleted -z | xargs -0 -r git checkout --
RUN uv sync --frozen --no-dev --extra postgres --no-editable

FROM python:3.13-slim
RUN useradd --system --uid 10001 likewise && install -d -o likewise -m 700 /data /compiled /models /keys
COPY --from=build /opt/likewise /opt/likewise
ENV PATH=/opt/likewise/bin:$PATH LIKEWISE_HOME=/data LIKEWISE_HOST=0.0.0.0 NUMBA_CACHE_DIR=/compiled
USER likewise
# For this kind of processor. On another, each kernel is compiled again at its first use.
# Any user id may use and add to them, since a platform may choose one of its own.
RUN likewise compile && chmod -R a+rwX /compiled
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=10m \
    CMD port=${LIKEWISE_PORT##*://*}; \
    python -c "import urllib.request as web; web.urlopen('http://127.0.0.1:${port:-8000}/health/ready', timeout=5)"
ENTRYPOINT ["likewise"]
CMD ["serve"]
