"""The home folder, the shipped models and the knowledge base."""

import os
import shutil
from collections.abc import Iterator
from datetime import date, timedelta

from rich.filesize import decimal

from bot.alerts import Finding
from bot.knowledge.refresh import configured_wikis
from bot.settings import Settings
from engine.entities.tagger import Tagger
from engine.knowledge.base import KnowledgeBase
from engine.knowledge.checksums import is_damaged
from engine.knowledge.manifest import read_manifest
from engine.meaning.encoder import Encoder
from engine.ranking.calibration import shipped_calibration
from engine.ranking.model import shipped_model

FULL_BYTES = 100 * 10**6
LOW_BYTES = 2 * 10**9
STALE = timedelta(days=90)
"""Dumps are monthly, so two builds in a row have been missed."""

_SENTENCE = "Yesterday Barack Obama spoke in Paris about NASA."


def home(settings: Settings) -> Iterator[Finding]:
    folder = settings.home.absolute()
    nearest = next(one for one in (folder, *folder.parents) if os.path.lexists(one))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        remedy = "Give it to the user that runs the bot, or set QUARTILE_HOME to another folder."
        yield Finding("problem", f"{folder} cannot be written.", remedy)
        return
    free = shutil.disk_usage(nearest).free
    text = f"{folder}, with {decimal(free)} free."
    if free < LOW_BYTES:
        remedy = "Free some space: the database grows, and a knowledge base needs room to be built."
        yield Finding("problem" if free < FULL_BYTES else "note", text, remedy)
    else:
        yield Finding("ok", text)


def models() -> Iterator[Finding]:
    remedy = "Reinstall Quartile: the models are part of the package."
    try:
        tagger = Tagger()
        names = tagger.tag([_SENTENCE])[0].spans
        shipped_model(0)
        shipped_calibration()
        Encoder().encode([_SENTENCE] * 2, ["en", "tr"])
    # onnxruntime's errors share no base class.
    except Exception as error:
        yield Finding("problem", f"They do not load ({type(error).__name__}: {str(error)[:200]}).", remedy)
        return
    if names:
        yield Finding("ok", f"The tagger ({tagger.version}) finds names, and the ranker loads.")
    else:
        yield Finding("problem", "The tagger finds no name in a sentence that has three.", remedy)


def knowledge(settings: Settings, today: date) -> Iterator[Finding]:
    folder, wikis = settings.knowledge_folder, configured_wikis(settings)
    if is_damaged(folder, read_again=True):
        remedy = "Make it again with `quartile knowledge build` or `quartile knowledge import`."
        yield Finding("problem", f"The knowledge base in {folder} is damaged: its files fail their checksum.", remedy)
        return
    manifest, base = read_manifest(folder), KnowledgeBase.open(folder, missing_ok=True)
    if manifest is None:
        text = f"There is none in {folder} yet, so names are grouped but not linked to Wikipedia."
        later = f"`quartile run` builds one from {', '.join(wikis)} in the background."
        yield Finding(
            "note", text, later if wikis else "Set QUARTILE_WIKIS, or run `quartile knowledge build simplewiki`."
        )
    elif manifest.sources and (oldest := min(manifest.sources.values())) < f"{today - STALE:%Y%m%d}":
        text = f"It comes from a dump of {oldest[:4]}-{oldest[4:6]}, and lacks newer names."
        yield Finding("note", text, "Run `quartile knowledge update`.")
    else:
        yield Finding("ok", f"{len(base):,} entities ({', '.join(base.languages)}) in {folder}.")
    if wikis and not settings.quartile_contact:
        yield Finding("note", "Wikimedia asks who downloads its dumps.", "Set QUARTILE_CONTACT to your e-mail address.")
