"""The floor for daemon.py: read a serial port, and for each frame publish as many bytes as the daemon does.

It decodes, checks, computes and records nothing, and sends no heartbeat.

Example: python benchmarks/bare_loop.py /dev/ttyACM0 1883 --reading-bytes 350 --map-bytes 8300
"""

import argparse
import os
import socket
import tty

from paho.mqtt import client as paho

ZEROS_IN_A_FRAME = 32  # one on each side of its 16 packets

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("serial_port")
parser.add_argument("broker_port", type=int, help="on loopback")
parser.add_argument("--reading-bytes", type=int, required=True)
parser.add_argument("--map-bytes", type=int, required=True)
args = parser.parse_args()

client = paho.Client(paho.CallbackAPIVersion.VERSION2)
client.connect("127.0.0.1", args.broker_port, keepalive=3600)
client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
port = os.open(args.serial_port, os.O_RDONLY | os.O_NOCTTY)
tty.setraw(port)
print("ready", flush=True)
zeros = 0
while data := os.read(port, 4096):
    frames, zeros = divmod(zeros + data.count(0), ZEROS_IN_A_FRAME)
    for _ in range(frames):
        client.publish("vesica/bare/reading", bytes(args.reading_bytes))
        client.publish("vesica/bare/map", bytes(args.map_bytes))
