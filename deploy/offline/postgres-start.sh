#!/bin/sh
set -eu
as_postgres="setpriv --reuid postgres --regid postgres --init-groups"
if [ ! -f "$PGDATA/PG_VERSION" ]; then
  install -o postgres -m 600 "$POSTGRES_PASSWORD_FILE" /tmp/password
  $as_postgres initdb --username "$POSTGRES_USER" --pwfile /tmp/password --encoding UTF8
  echo "CREATE DATABASE $POSTGRES_USER" | $as_postgres postgres --single postgres
  echo "host all all all scram-sha-256" >>"$PGDATA/pg_hba.conf"
fi
exec $as_postgres postgres -c listen_addresses='*'
