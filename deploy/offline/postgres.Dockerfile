# Stands in for the official image, as far as docker-compose.yml uses it.
FROM localhost/debian
RUN install -d -m 700 -o postgres -g postgres /var/lib/postgresql/data
COPY postgres-start.sh /usr/local/bin/
ENV PATH=/usr/lib/postgresql/15/bin:/usr/local/bin:/usr/bin:/bin PGDATA=/var/lib/postgresql/data
STOPSIGNAL SIGINT
CMD ["postgres-start.sh"]
