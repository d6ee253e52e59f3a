"""The web server, on a socket that its supervisor holds, so that connections wait through a restart."""

import socket
import sys

import uvicorn

if __name__ == "__main__":
    config = uvicorn.Config(
        "tierce.asgi:application",
        log_level="warning",
        lifespan="off",
        ws_max_size=4096,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=2,
        server_header=False,
    )
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
