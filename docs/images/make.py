"""Makes the README's digest and interest picture from the demo: `python docs/images/make.py`."""

import io
import shutil
from pathlib import Path

from rich.console import Console

from bot.cli.demo.command import quieten_logs
from bot.cli.demo.play import SUBSCRIBE, open_demo

HERE = Path(__file__).parent
CARDS = 4
WIDTH = 104


def main() -> None:
    quieten_logs()
    screen = io.StringIO()
    with open_demo(Console(file=screen, width=WIDTH, color_system=None)) as demo:
        demo.say("/start")
        demo.say(f"/settings size {CARDS}")
        start = screen.tell()
        demo.say(SUBSCRIBE)
        demo.say("1 love it")
        (HERE / "digest.txt").write_text(screen.getvalue()[start:].rstrip() + "\n", "utf-8")
    with open_demo(Console(file=io.StringIO())) as demo:
        demo.say(SUBSCRIBE)
        demo.say("/interests")
        shutil.copy(demo.app.settings.home / "interests.png", HERE)


if __name__ == "__main__":
    main()
