"""Runs a page's examples as a reader would, and compares what they print with what it shows.

A `python` block is run, and a `text` block straight after it is its output. In a `console` block a
line that begins with `$ ` is run, and the lines up to the next are its output, with the notices. A
line of `...` stands for any lines. A command that ends in `&` is a server, which runs until the
page ends. Other blocks, such as `sh`, are not run.

Run this file with some pages to check them in any environment; `--update` rewrites their outputs.
"""

import argparse
import io
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from suresvm.cli.main import run

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(
    r"^```python\n(?P<code>.*?)^```\n(?:\n```text\n(?P<shown>.*?)^```\n)?"
    r"|^```console\n(?P<session>.*?)^```\n",
    re.DOTALL | re.MULTILINE,
)
COMMAND = re.compile(r"^\$ (?P<command>.*)\n(?P<shown>(?:(?!\$ ).*\n)*)", re.MULTILINE)
NUMBER = re.compile(r"(-?\d+(?:,\d{3})*(?:\.\d+)?(?:e-?\d+)?)")
PROGRESS = re.compile(r"Compiling |[\w ,-]+:( \d+%,)? \d+ s$")
ANY_LINES = "..."
PORT = re.compile(r"(?<=--port )8000|(?<=localhost:)8000")
# Processors and versions round differently, and a row that lies on a threshold may cross it.
TOLERANCE = 0.05


@dataclass
class Step:
    source: str
    shown: str
    printed: str
    place: slice
    """Of what is shown, in the page."""


def run_page(page):
    """Its steps that show an output, run in the current folder."""
    shutil.copytree(ROOT / "examples", "examples", dirs_exist_ok=True)
    with ExitStack() as servers:
        return list(_steps(page, servers))


def _steps(page, servers):
    text, names, port = page.read_text("utf-8"), {}, _free_port()
    for block in BLOCK.finditer(text):
        if block["code"]:
            with redirect_stdout(io.StringIO()) as printed:
                exec(compile(block["code"], page.name, "exec"), names)
            if block["shown"]:
                place = slice(*block.span("shown"))
                yield Step(block["code"], block["shown"], printed.getvalue(), place)
            continue
        for line in COMMAND.finditer(text, *block.span("session")):
            command = PORT.sub(port, line["command"])
            if command.endswith("&"):
                printed = _start(command, servers).replace(port, "8000")
            else:
                printed = _output(command)
            yield Step(line["command"], line["shown"], printed, slice(*line.span("shown")))


def _free_port():
    """In place of the page's, which another program may have."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


def _start(command, servers):
    """The server's first line, which it prints once it listens."""
    arguments = [sys.executable, "-m", *shlex.split(command.removesuffix("&"))]
    server = subprocess.Popen(
        arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    servers.enter_context(server)
    servers.callback(server.terminate)
    return server.stdout.readline()


def _output(command):
    program, *arguments = shlex.split(command, comments=True)
    if program != "suresvm":
        printed = subprocess.check_output(command, shell=True, text=True, stderr=subprocess.STDOUT)
        return printed.removesuffix("\n") + "\n"
    with redirect_stdout(io.StringIO()) as printed, redirect_stderr(printed):
        status = run(arguments)  # in this process, which spares each command its imports
    assert status == 0, f"{command}\n{printed.getvalue()}"
    lines = printed.getvalue().splitlines(keepends=True)
    return "".join(line for line in lines if not PROGRESS.match(line))


def shows(shown, printed):
    """Whether the words are the same and the numbers close."""
    return _lines_match(shown.strip().splitlines(), printed.strip().splitlines())


def _lines_match(shown, printed):
    if not shown:
        return not printed
    if shown[0] == ANY_LINES:
        return any(_lines_match(shown[1:], printed[k:]) for k in range(len(printed) + 1))
    if not printed or not _line_matches(shown[0], printed[0]):
        return False
    return _lines_match(shown[1:], printed[1:])


def _line_matches(shown, printed):
    ours, theirs = NUMBER.split(shown), NUMBER.split(printed)
    if [word.split() for word in ours[::2]] != [word.split() for word in theirs[::2]]:
        return False
    return all(map(_is_close, ours[1::2], theirs[1::2]))


def _is_close(shown, printed):
    ours, theirs = (float(number.replace(",", "")) for number in (shown, printed))
    return abs(ours - theirs) <= max(TOLERANCE * abs(ours), 0.002)


def updated(step):
    """What was printed, with the lines left out that the page leaves out."""
    printed, shown = step.printed.splitlines(), step.shown.splitlines()
    if ANY_LINES not in shown:
        return step.printed
    kept = []
    for line in shown:
        start = NUMBER.sub("", line).split()[:3]
        alike = [k for k, new in enumerate(printed) if NUMBER.sub("", new).split()[:3] == start]
        if line == ANY_LINES or not alike:
            kept.append(line)
        else:
            kept.append(printed[alike[0]])
            printed = printed[alike[0] + 1 :]
    return "".join(f"{line}\n" for line in kept)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="+", type=lambda name: Path(name).resolve())
    parser.add_argument("--update", action="store_true")
    options, is_right = parser.parse_args(), True
    for page in options.pages:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            steps = run_page(page)
        text = page.read_text("utf-8")
        for step in reversed(steps):  # so that the earlier places stay where they are
            shown = updated(step) if options.update else step.shown
            text = text[: step.place.start] + shown + text[step.place.stop :]
            if not shows(shown, step.printed):
                is_right = False
                print(f"{page.name}: {step.source}\nprints:\n{step.printed}")
        if options.update:
            page.write_text(text, "utf-8")
        print(f"{page.name}: {len(steps)} outputs")
    sys.exit(not is_right)


if __name__ == "__main__":
    main()
