"""Symbol servers, against one of the test's own on loopback."""

import gzip
import os
import pty
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from struct import pack

from etl_builder import app_trace
from harness import JITSTACK
from image_builder import GUID, IMAGE_SIZE
from symbol_cases import BASE, PDB_KEY, TIMESTAMP, SymbolCase, cart, cart_etl, cart_nettrace

DLL = "/Cart.dll/00005EED50000/Cart.dll"
NAMED = {"Add;Unlisted": 1}
UNNAMED = {"Cart!?;Cart!?": 1}


def cabinet(name, data):
    entry = pack("<IIHHHH", len(data), 0, 0, 0x21, 0, 0x20) + name.encode() + b"\0"
    block = pack("<IHH", 0, len(data), len(data)) + data
    head = pack("<4s4xI4xI4xBBHHHHH", b"MSCF", 44 + len(entry) + len(block), 44, 3, 1, 1, 1, 0, 0, 0)
    return head + pack("<IHH", 44 + len(entry), 1, 0) + entry + block


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.server.checksums[self.path] = self.headers["SymbolChecksum"]
        answer = self.server.answers.get(self.path, (self.server.otherwise, {}, b""))
        if callable(answer):
            return answer(self)
        status, headers, body = answer
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class ServerCase(SymbolCase):
    def setUp(self):
        super().setUp()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.asked, self.server.answers, self.server.checksums = [], {}, {}
        self.server.otherwise = 404
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()
        self.addCleanup(self.server.server_close)
        self.addCleanup(self.server.shutdown)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        self.environment.update(XDG_CACHE_HOME=str(self.folder / "cache"), no_proxy="*")

    def serve(self, path, body=b"", status=200, **headers):
        self.server.answers[path] = (
            status,
            {k.replace("_", "-"): v for k, v in headers.items()},
            bytes(body),
        )


class Servers(ServerCase):
    def fetch(self, *words):
        return self.stacks(cart_etl(), "--symbol-server", self.url, *words)

    def warnings(self, *words):
        return self.jitstack("report", cart_etl(), "--symbol-server", self.url, *words).err

    def cached(self):
        return [path.name for path in self.folder.glob("cache/**/*") if path.is_file()]

    def test_a_download_is_cached(self):
        self.serve(DLL, cart())
        self.assertEqual([self.fetch(), self.fetch()], [NAMED, NAMED])
        self.assertEqual(self.server.asked, [DLL])
        self.assertTrue((self.folder / f"cache/jitstack/symbols{DLL}").is_file())

    def test_no_server_is_asked_unless_the_user_says_so(self):
        self.serve(DLL, cart())
        self.environment["_NT_SYMBOL_PATH"] = f"srv*{self.folder}/mine*{self.url}/"
        self.assertEqual((self.stacks(cart_etl()), self.server.asked), (UNNAMED, []))
        self.assertEqual(self.stacks(cart_etl(), "--use-symbol-servers"), NAMED)
        self.assertEqual((self.stacks(cart_etl()), self.server.asked), (NAMED, [DLL]))

    def test_redirects_and_content_encoding(self):
        self.serve(DLL, status=302, Location="/blob")
        self.serve("/blob", gzip.compress(bytes(cart())), Content_Encoding="gzip")
        self.assertEqual(self.fetch(), NAMED)

    def test_a_redirect_to_a_local_file_is_not_followed(self):
        self.serve(DLL, status=302, Location=f"file://{self.put('s/Cart.dll', cart())}/Cart.dll")
        self.assertEqual(self.fetch(), UNNAMED)

    def test_a_compressed_file(self):
        self.serve(DLL[:-1] + "_", cabinet("Cart.dll", bytes(cart())))
        self.assertEqual(self.fetch("--symbol-cache", self.folder / "own"), NAMED)
        self.assertEqual(self.stacks(cart_etl(), "--symbol-cache", self.folder / "own"), NAMED)

    def test_a_miss_is_remembered_for_a_day(self):
        self.assertEqual([self.fetch(), self.fetch()], [UNNAMED, UNNAMED])
        self.assertEqual(self.server.asked, [DLL, DLL[:-1] + "_"])
        self.serve(DLL, cart())
        next(self.folder.glob("cache/**/*.miss")).write_bytes(pack("<Q", int(time.time()) - 25 * 3600))
        self.assertEqual(self.fetch(), NAMED)

    def test_failures_and_wrong_files_are_not_remembered(self):
        for status, body, length, cause in [
            (500, b"", 0, "status 500"),
            (200, b"<html>Log in</html>", 19, "cannot use Cart.dll"),
            (200, bytes(cart())[:600], 5000, "not asked again"),
        ]:
            self.serve(DLL, body, status, Content_Length=length)
            self.assertIn(cause, self.warnings())
            self.assertEqual(self.cached(), [])

    def after_two_other_files(self):
        trace = cart_etl()
        for number in (1, 2):
            trace.image(
                0, f"Private{number}.dll", BASE - (number << 20), size=IMAGE_SIZE, timestamp=TIMESTAMP
            )
            trace.sample(number, BASE - (number << 20) + 5)
        return trace

    def test_a_refusal_concerns_only_its_file(self):
        self.serve(DLL, cart())
        for self.server.otherwise in (400, 401, 403, 500):
            cache = self.folder / str(self.server.otherwise)
            words = [self.after_two_other_files(), "--symbol-server", self.url, "--symbol-cache", cache]
            done = self.jitstack("convert", *words, "--format", "folded", "-o", "-")
            self.assertIn("Shop.Cart.Unlisted", done.out)
            self.assertEqual(done.err.count(f"status {self.server.otherwise}"), 1)
            self.assertEqual(list(cache.rglob("*.miss")), [])

    def test_a_server_that_refuses_what_it_lacks_gives_its_compressed_file(self):
        self.server.otherwise = 403
        self.serve(DLL[:-1] + "_", cabinet("Cart.dll", bytes(cart())))
        self.assertEqual(self.fetch(), NAMED)

    def test_an_overloaded_server_is_left_alone(self):
        self.server.otherwise = 429
        self.jitstack("report", self.after_two_other_files(), "--symbol-server", self.url)
        self.assertEqual(len(self.server.asked), 1)

    def test_a_request_for_a_portable_pdb_has_its_checksum(self):
        portable, windows = (f"/Cart.pdb/{PDB_KEY[:-1]}{age}/Cart.pdb" for age in ("FFFFFFFF", "1"))
        self.server.otherwise = 403
        words = ["report", cart_nettrace(), "--lines", "--symbol-server", self.url]
        self.jitstack(*words)
        self.assertEqual(
            [self.server.checksums[path] for path in (portable, windows)], ["SHA256:" + 64 * "0", None]
        )
        for algorithm, sent in ((b"SHA256", bytes(range(32)).hex()), (b"A\r\nB: ", 64 * "0")):
            image, record = cart(), algorithm + b"\0" + bytes(range(32))
            image.debug.clear()
            image.symbol_file("Cart.pdb", minor=0x504D)
            image.debug.append(pack("<IIHH4I", 0, 0, 1, 0, 19, len(record), image.store(record)[0], 0))
            self.server.checksums.clear()
            self.jitstack(*words, "--symbols", self.put("s/Cart.dll", image))
            self.assertEqual(self.server.checksums[portable], "SHA256:" + sent)

    def test_a_bad_file_under_the_key_of_a_portable_pdb_is_reported(self):
        self.serve(f"/Cart.pdb/{PDB_KEY[:-1]}FFFFFFFF/Cart.pdb", b"<html>Log in</html>")
        done = self.jitstack("report", cart_nettrace(), "--lines", "--symbol-server", self.url)
        self.assertIn("cannot use Cart.pdb", done.err)

    def test_a_silent_server_times_out_once(self):
        released = threading.Event()
        self.addCleanup(released.set)
        self.server.answers[DLL] = lambda _: released.wait(200)
        self.assertRegex(self.warnings("--symbol-timeout", 1), "127.0.0.1.* not asked again: Timeout")
        self.eventually(lambda: self.server.asked)
        self.assertEqual(self.server.asked, [DLL])

    def test_names_in_a_trace_stay_inside_the_cache_and_the_server(self):
        trace = app_trace()
        for number, name in enumerate(
            ["..", "../../x.pdb", "\\\\host\\share\\y.pdb", "a b?#%2e.pdb", "z #.pdb", "C:z.pdb"]
        ):
            trace.image_pdb(0, BASE + (number << 16), GUID, name)
            trace.image(0, "lib.dll", BASE + (number << 16))
            trace.sample(1 + number, BASE + (number << 16) + 5)
        self.jitstack("report", trace, "--symbol-server", self.url + "/store")
        self.assertEqual(
            {path.split("/")[2] for path in self.server.asked}, {"x.pdb", "y.pdb", "z%20%23.pdb"}
        )
        written = [path.relative_to(self.folder).parts for path in self.folder.rglob("*.miss")]
        self.assertEqual(
            [(parts[:3], len(parts)) for parts in written], 3 * [(("cache", "jitstack", "symbols"), 6)]
        )

    def test_a_terminal_shows_progress(self):
        shown = threading.Event()

        def trickle(handler):
            body = bytes(cart())
            handler.send_response(200)
            handler.send_header("Content-Length", str(len(body)))
            handler.end_headers()
            for at in range(len(body)):
                handler.wfile.write(body[at : at + 1])
                shown.wait(0.02)

        self.server.answers[DLL] = trickle
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        words = [JITSTACK, "report", self.save(cart_etl()), "--symbol-server", self.url]
        with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=theirs, env=self.environment):
            os.close(theirs)
            first = os.read(ours, 200)
            shown.set()
        self.assertIn(b"Downloading Cart.dll", first)
