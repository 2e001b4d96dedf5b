"""The conformance suite's server on stdio, with a process for each client but one slow import.

`fork SOCKET` imports the server and waits. `start SOCKET` stands for the server's command: it hands
its input and output to a fresh fork, and lasts as long as that does.
"""

import os
import signal
import socket
import sys


def fork(listener, path):
    from mcp_everything_server.server import mcp

    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener.bind(path)
    listener.listen()
    while True:
        link, _ = listener.accept()
        with link:
            if os.fork() == 0:
                _, descriptors, _, _ = socket.recv_fds(link, 1, 2)
                for standard, descriptor in enumerate(descriptors):
                    os.dup2(descriptor, standard)
                sys.stdin, sys.stdout = os.fdopen(0), os.fdopen(1, "w")
                mcp.run()
                os._exit(0)


def start(link, path):
    link.connect(path)
    socket.send_fds(link, [b"."], [0, 1])
    link.recv(1)


if __name__ == "__main__":
    {"fork": fork, "start": start}[sys.argv[1]](socket.socket(socket.AF_UNIX), sys.argv[2])
