"""Usage: delay.py MILLISECONDS INTERFACE INTERFACE

Passes frames between two interfaces, each so much later. Not every kernel has netem.
"""

import select
import socket
import sys
import time
from collections import deque

SOL_PACKET, PACKET_VNET_HDR, PACKET_IGNORE_OUTGOING, SO_RCVBUFFORCE = 263, 15, 23, 33
ALL_PROTOCOLS = 3


def open_port(name: str) -> socket.socket:
    """With the virtio header, a frame keeps its offloaded checksum and segmentation."""
    port = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    port.setsockopt(SOL_PACKET, PACKET_VNET_HDR, 1)
    port.setsockopt(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1)
    port.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 64 << 20)
    port.bind((name, ALL_PROTOCOLS))
    return port


def main() -> None:
    delay = float(sys.argv[1]) / 1000
    ports = [open_port(name) for name in sys.argv[2:]]
    held: deque[tuple[float, socket.socket, bytes]] = deque()
    while True:
        wait = max(held[0][0] - time.monotonic(), 0) if held else None
        for port in select.select(ports, [], [], wait)[0]:
            other = ports[port is ports[0]]
            held.append((time.monotonic() + delay, other, port.recv(1 << 17)))
        while held and held[0][0] <= time.monotonic():
            _, port, frame = held.popleft()
            port.send(frame)


if __name__ == "__main__":
    main()
