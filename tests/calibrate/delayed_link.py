#!/usr/bin/env python3
"""Joins two new network devices by a link that holds each packet. Not every kernel has netem.

Usage: delayed_link.py MILLISECONDS DEVICE DEVICE
"""

import fcntl
import os
import select
import struct
import sys
import time
from collections import deque

TUNSETIFF = 0x400454CA
IP_PACKETS_WITHOUT_HEADER = 0x1001


def open_device(name: str) -> int:
    device = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH22x", name.encode(), IP_PACKETS_WITHOUT_HEADER))
    return device


def main() -> None:
    delay = float(sys.argv[1]) / 1e3
    near, far = (open_device(name) for name in sys.argv[2:4])
    print("ready", flush=True)
    held: deque[tuple[float, int, bytes]] = deque()
    while True:
        wait = max(0.0, held[0][0] - time.monotonic()) if held else None
        for source in select.select([near, far], [], [], wait)[0]:
            target = far if source == near else near
            held.append((time.monotonic() + delay, target, os.read(source, 1 << 16)))
        while held and held[0][0] <= time.monotonic():
            _, target, packet = held.popleft()
            try:
                os.write(target, packet)
            except OSError:
                continue  # The other end is not up yet.


if __name__ == "__main__":
    main()
