"""A DNS server on 127.0.0.53, which knows only that in-dns.test is 127.0.0.1."""

import socket
import struct

KNOWN_NAME = b"\x06in-dns\x04test\x00"
HEADER_SIZE, TYPE_A, NO_SUCH_NAME = 12, b"\x00\x01", 3


def reply_to(query: bytes) -> bytes:
    name_end = query.index(0, HEADER_SIZE) + 1
    known = query[HEADER_SIZE:name_end] == KNOWN_NAME
    answers = known and query[name_end:name_end + 2] == TYPE_A
    header = query[:2] + struct.pack("!5H", 0x8180 | (0 if known else NO_SUCH_NAME), 1, answers, 0, 0)
    record = struct.pack("!3HIH", 0xC000 | HEADER_SIZE, 1, 1, 60, 4) + socket.inet_aton("127.0.0.1")
    return header + query[HEADER_SIZE:name_end + 4] + (record if answers else b"")


with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as server:
    server.bind(("127.0.0.53", 53))
    print("listening", flush=True)
    while True:
        packet, sender = server.recvfrom(512)
        server.sendto(reply_to(packet), sender)
