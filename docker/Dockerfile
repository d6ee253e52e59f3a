# Built from the repository's root: docker build -f docker/Dockerfile .

FROM caddy:2-alpine AS proxy
COPY docker/Caddyfile /etc/caddy/Caddyfile
RUN adduser -D -H -u 10001 proxy && chown -R proxy /data /config /etc/caddy
USER 10001

FROM python:3.12-slim AS build
RUN python -m venv /opt/tierce
COPY requirements.txt /source/
RUN /opt/tierce/bin/pip install --no-cache-dir -r /source/requirements.txt
COPY . /source
# "[train]" adds torch, which adapting a model to a site needs.
ARG EXTRAS=""
RUN /opt/tierce/bin/pip install --no-cache-dir "/source${EXTRAS}"

FROM python:3.12-slim AS tierce
RUN useradd --uid 10001 --create-home tierce && install -d -o tierce -m 700 /var/lib/tierce /backups
COPY --from=build /opt/tierce /opt/tierce
ENV PATH=/opt/tierce/bin:$PATH TIERCE_HOME=/var/lib/tierce PYTHONUNBUFFERED=1
# As under `tierce up`, or each thread keeps the memory of its largest answer.
ENV MALLOC_ARENA_MAX=2
USER 10001
WORKDIR /backups
EXPOSE 8000
ENTRYPOINT ["tierce"]
CMD ["serve", "--host", "0.0.0.0"]
