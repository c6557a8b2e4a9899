# image.sh lays out the context: `make image` and `make up` call it.

# secretbus, and the NATS server that the Helm chart can bring.
FROM scratch AS product
COPY product/ /
# A new volume at /data takes this directory's owner.
COPY --chown=65532:65532 owned/ /
ARG VERSION
LABEL org.opencontainers.image.title=secretbus org.opencontainers.image.version=$VERSION
# There is no /tmp, and `secretbus import -` needs a place for its input.
ENV PATH=/usr/local/bin SECRETBUS_STATE_DIR=/data TMPDIR=/data
USER 65532:65532
ENTRYPOINT ["secretbus"]
CMD ["--help"]

# The same, with the other programs of docker-compose.yaml.
FROM product AS stack
COPY stack/ /
COPY --chown=65532:65532 parties/ /parties/
LABEL io.secretbus.stack=true
ENTRYPOINT []
CMD ["secretbus", "--help"]
