# `rulec serve` in a container. See docs/serving.md.
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/rulec && /opt/rulec/bin/pip install --no-cache-dir "/source[serve]"

FROM python:3.11-slim
COPY --from=build /opt/rulec /opt/rulec
RUN useradd --uid 10001 --create-home rulec && install -d -o rulec -m 700 /log
ENV PATH=/opt/rulec/bin:$PATH
USER 10001
WORKDIR /rules
VOLUME /log
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/health')"]
# It does not start without RULEC_TOKEN.
ENTRYPOINT ["rulec", "serve", "--host", "0.0.0.0", "--log", "/log/decisions.jsonl"]
CMD ["rules.dsl"]
