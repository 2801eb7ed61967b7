#!/bin/sh
# Makes the certificates and secrets that are not there yet. It prints none of them.
set -eu
umask 077
son certs /certs "$@"
for name in admin_token database_password; do
  if [ ! -s "/secrets/$name" ]; then
    python3 -c 'import secrets; print(secrets.token_urlsafe(32))' >"/secrets/$name"
  fi
done
echo "postgresql+psycopg://son:$(cat /secrets/database_password)@postgres/son" >/secrets/database_url
