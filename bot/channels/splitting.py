"""Cuts a long message between paragraphs, lines or words, before any markup is added."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from bot.messages import Outgoing, Span


def length(text: str) -> int:
    """In UTF-16 units, the strictest way that a service counts."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def split(outgoing: Outgoing, limit: int) -> list[Outgoing]:
    """The first part notifies, edits and has the attachment; the last has the buttons and the preview."""
    cuts = list(_cuts("".join(span.text for span in outgoing.spans), limit))
    if len(cuts) <= 1:
        return [outgoing]
    slices = (_slice(outgoing.spans, *cut) for cut in cuts)
    pieces = [spans for spans in slices if any(span.text.strip() for span in spans)]
    parts = [Outgoing(spans, silent=True, subject=outgoing.subject) for spans in pieces or [()]]
    parts[0] = replace(parts[0], silent=outgoing.silent, attachment=outgoing.attachment, replaces=outgoing.replaces)
    parts[-1] = replace(parts[-1], buttons=outgoing.buttons, preview=outgoing.preview)
    return parts


def _cuts(text: str, limit: int) -> Iterator[tuple[int, int]]:
    start = 0
    while start < len(text):
        fitting = text[start : start + limit]
        while (excess := length(fitting) - limit) > 0:
            fitting = fitting[: -((excess + 1) // 2)]
        size = len(fitting)
        if start + size < len(text):
            breaks = ((fitting.rfind(gap, size // 4), len(gap)) for gap in ("\n\n", "\n", " "))
            size = next((at + width for at, width in breaks if at > 0), size)
        yield start, start + size
        start += size


def _slice(spans: Sequence[Span], start: int, end: int) -> tuple[Span, ...]:
    taken, offset = [], 0
    for span in spans:
        if text := span.text[max(start - offset, 0) : max(end - offset, 0)]:
            taken.append(replace(span, text=text))
        offset += len(span.text)
    return tuple(taken)
