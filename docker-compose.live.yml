# The gateway in the simulator's place. SON_NETWORK_DIR is a folder with gateway.toml and the
# files that it names. The project's name differs, so that live and simulated history never mix.
#   docker compose -f docker-compose.yml -f docker-compose.live.yml up -d
name: son-live

services:
  radio:
    command: [son, gateway, --config, /network/gateway.toml]
    environment:
      SON_STATE_DIR: /data
    env_file:
      - {path: "${SON_NETWORK_DIR:?name the folder that holds gateway.toml}/gateway.env", required: false}
    volumes:
      - ${SON_NETWORK_DIR}:/network:ro
      - gateway-state:/data

volumes:
  gateway-state:
