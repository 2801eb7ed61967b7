"""How the services talk: gRPC streams, mutual TLS and the Radio server."""
