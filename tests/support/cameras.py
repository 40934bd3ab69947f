"""Network cameras on loopback: one over HTTP that misbehaves on demand, and RTSP through mediamtx."""

import io
import os
import shutil
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import av

from tests.support.running import free_port, listening, wait_for


def transport_chunks(path):
    """An H.264 file as MPEG-TS, in one piece a frame."""
    sink, chunks = io.BytesIO(), []
    with av.open(str(path)) as source, av.open(sink, "w", "mpegts", container_options={"flush_packets": "1"}) as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.size:
                packet.stream, start = stream, sink.tell()
                output.mux(packet)
                chunks.append(sink.getvalue()[start:])
    return chunks


class HttpCamera:
    """`picture(n)` gives a connection's nth frame, or None to send nothing. With `mjpeg`, each is a JPEG."""

    def __init__(self, picture, fps=10, mjpeg=True):
        self.picture = picture
        self.refusing = False
        self.connections = 0
        camera = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                camera.connections += 1
                if camera.refusing:
                    return self.send_error(503)
                with suppress(OSError):
                    return camera._stream(self, fps, mjpeg)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/video"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.refusing = True
        self._server.shutdown()
        self._server.server_close()

    def _stream(self, request, fps, mjpeg):
        request.send_response(200)
        request.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame" if mjpeg else "video/any")
        request.end_headers()
        started = time.monotonic()
        for number in count():
            time.sleep(max(0, started + number / fps - time.monotonic()))
            if self.refusing:
                return
            if data := self.picture(number):
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(data)}\r\n\r\n"
                request.wfile.write(head.encode() + data + b"\r\n" if mjpeg else data)


class RtspServer:
    """Needs `mediamtx` (from conda-forge) on PATH or in $MEDIAMTX, and `ffmpeg`."""

    def __init__(self, folder):
        self.port = free_port()
        self._publishers = {}
        self._config = folder / "mediamtx.yml"
        off = "".join(f"{service}: false\n" for service in ("rtmp", "hls", "webrtc", "srt"))
        self._config.write_text(
            f"rtspAddress: 127.0.0.1:{self.port}\nrtspTransports: [tcp]\n{off}paths:\n  all_others:\n"
        )

    def __enter__(self):
        program = os.environ.get("MEDIAMTX") or shutil.which("mediamtx")
        assert program, "install mediamtx (micromamba create -p DIR -c conda-forge mediamtx) and set $MEDIAMTX"
        self._process = subprocess.Popen([program, self._config], stdout=subprocess.DEVNULL, cwd=self._config.parent)
        wait_for(lambda: listening(self.port), 30)
        return self

    def __exit__(self, *_):
        for name in list(self._publishers):
            self.drop(name)
        self._process.terminate()
        self._process.wait()

    def url(self, name):
        return f"rtsp://127.0.0.1:{self.port}/{name}"

    def publish(self, name, video):
        """Loop an H.264 or H.265 file in real time. Returns its URL."""
        reading = ["-loglevel", "quiet", "-nostdin", "-re", "-stream_loop", "-1", "-i", video]
        sending = ["-an", "-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp", self.url(name)]
        self._publishers[name] = subprocess.Popen(["ffmpeg", *reading, *sending])
        return self.url(name)

    def drop(self, name):
        publisher = self._publishers.pop(name)
        publisher.kill()
        publisher.wait()
