FROM python:3.11-slim-bookworm AS build
WORKDIR /src
# The libraries first, so that a change to the code alone does not fetch them again.
COPY pyproject.toml constraints.txt ./
RUN python -m venv /opt/quartile \
    && python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" > requirements.txt \
    && /opt/quartile/bin/pip install --no-cache-dir --constraint constraints.txt --requirement requirements.txt
COPY README.md LICENSE ./
COPY alembic alembic
COPY engine engine
COPY storage storage
COPY bot bot
RUN /opt/quartile/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim-bookworm
RUN groupadd --gid 10001 quartile \
    && useradd --no-log-init --uid 10001 --gid 10001 --home-dir /data --no-create-home quartile \
    && install --directory --owner 10001 --group 10001 --mode 700 /data
COPY --from=build /opt/quartile /opt/quartile
ENV PATH=/opt/quartile/bin:$PATH \
    QUARTILE_HOME=/data \
    QUARTILE_MONITOR=127.0.0.1:9464
USER 10001:10001
WORKDIR /data
VOLUME /data
# With QUARTILE_MONITOR empty there is nothing to ask, and the check passes.
HEALTHCHECK --interval=30s --timeout=15s --start-period=60s --retries=3 \
    CMD ["python", "-c", "import os, urllib.request as web; port = os.environ['QUARTILE_MONITOR'].rpartition(':')[2]; port and web.build_opener(web.ProxyHandler({})).open(f'http://127.0.0.1:{port}/health', timeout=12)"]
ENTRYPOINT ["quartile"]
CMD ["run"]
