# mypy: allow-untyped-decorators
"""Have language models write posts on every subject, for the teachers to label and the student to learn from.

python -m training.tagger.write WORK named|posts|comments|turkish
"""

import random
import re
import sys
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM, AutoTokenizer

from engine.entities.tagger import TYPES
from training.tagger.examples import annotated, invented, text_of, with_title, words_of, written_names
from training.tagger.meaning import interests
from training.tagger.tables import Title
from training.tagger.teacher import BASES, fit
from training.tagger.variants import names_in
from training.tagger.workspace import DEVICE, Workspace, batched, mixed_precision, scaled

WRITER = "openai-community/gpt2"
LONGEST = 60
COMMENT_PROMPTS = (
    'Reddit discussion: {}\n\nTop comment:\n\n"',
    "Forum thread about {}\n\nRe: {}\n\n",
    'A YouTube video about {}\n\nOne viewer wrote: "',
    "Questions tagged {}\n\nQ:",
    "Latest news on {}\n\n",
    'Fans on Twitter had a lot to say about {}.\n\n"',
)

draw = random.Random(0)


@torch.no_grad()
def _continue(model: Any, prompts: Tensor, stops: Tensor) -> Tensor:
    """Sample after prompts padded with -1. Rows that have ended are dropped, which `generate` does not do."""
    body, heads = model.transformer, model.config.n_head
    tokens = functional.pad(prompts, (0, LONGEST - prompts.shape[1]), value=-1)
    written = torch.full_like(tokens, int(stops[0]))
    rows = torch.arange(len(tokens), device=DEVICE)
    ended = torch.zeros_like(rows, dtype=torch.bool)
    shape = (2, len(tokens), heads, LONGEST, model.config.n_embd // heads)
    caches = [torch.empty(shape, dtype=model.dtype, device=DEVICE) for _ in body.h]
    for at in range(LONGEST - 1):
        if at >= 16 and at % 6 == 0:
            going = (~ended).nonzero()[:, 0]
            if not len(going):
                break
            rows, tokens, ended = rows[going], tokens[going], ended[going]
            for layer, cache in enumerate(caches):
                caches[layer] = cache[:, going]
        states = body.wte(tokens[:, at]).float() + body.wpe.weight[at]
        for block, cache in zip(body.h, caches, strict=True):
            mixed = block.attn.c_attn(block.ln_1(states.to(model.dtype))).view(len(rows), 3, heads, -1)
            cache[:, :, :, at] = mixed[:, 1:].transpose(0, 1)
            seen = functional.scaled_dot_product_attention(mixed[:, 0, :, None], *cache[:, :, :, : at + 1])
            states = states + block.attn.c_proj(seen.flatten(1))
            raised = functional.gelu(block.mlp.c_fc(block.ln_2(states.to(model.dtype))), approximate="tanh")
            states = states + block.mlp.c_proj(raised)
        logits, choices = model.lm_head(body.ln_f(states.to(model.dtype))).topk(100, sorted=False)
        chosen = choices.gather(1, torch.multinomial((logits.float() / 0.9).softmax(1), 1))[:, 0]
        free = tokens[:, at + 1] < 0
        tokens[:, at + 1] = torch.where(free, chosen, tokens[:, at + 1])
        written[rows, at + 1] = torch.where(free & ~ended, chosen, stops[0])
        ended |= free & torch.isin(chosen, stops)
    return written


def _write(work: Workspace, model: Any, prompts: list[str]) -> Iterator[str]:
    tokenizer = AutoTokenizer.from_pretrained(work.model(WRITER))
    stops = torch.tensor([tokenizer.eos_token_id, *tokenizer.encode("\n"), *tokenizer.encode("\n\n")], device=DEVICE)
    model = model.to(DEVICE, torch.float16 if DEVICE == "cuda" else torch.float32).eval()
    # A size that the matrix units like. The added rows copy a token that is never likely.
    model.lm_head.weight = torch.nn.Parameter(
        torch.cat([model.lm_head.weight, model.lm_head.weight[188:189].expand(47, -1)])
    )
    for batch in batched(prompts, 8192):
        # Before text, a blank line is two tokens; at the very end it would be one, which the model has seldom seen.
        rows = tokenizer([f"{prompt}x" if prompt[-1] == "\n" else f"{prompt} x" for prompt in batch])["input_ids"]
        ids = [[tokenizer.eos_token_id, *row[-25:-1]] for row in rows]
        padded = torch.tensor([row + [-1] * (25 - len(row)) for row in ids], device=DEVICE)
        written = _continue(model, padded, stops).tolist()
        for text in tokenizer.backend_tokenizer.decode_batch(written, skip_special_tokens=True):
            yield text.replace("\ufffd", "").strip()


def _subjects(work: Workspace, count: int) -> list[str]:
    titles = [title for title in work.titles("en") if title.type != "Thing"]
    weights = [(0.5, 4, 16)[t.fame] * {"Location": 0.3, "": 0.3, "Person": 0.7}.get(t.type, 2) for t in titles]
    topics = [[english for english, _ in interest.words] for interest in interests()]
    subjects = [_subject(title) for title in draw.choices(titles, weights, k=count * 42 // 100)]
    subjects += [name.name for name in draw.choices(written_names("en"), k=count * 3 // 100)]
    subjects += [", ".join(draw.sample(draw.choice(topics), draw.choice([1, 2]))) for _ in range(count * 35 // 100)]
    common = work.sources["words-en"][:20_000]
    return subjects + draw.choices(common, k=count - len(subjects))


def _subject(title: Title) -> str:
    hint = re.split(r" (?:by|of|in|and|from) |[,(]", title.description)[0].split()[-2:]
    return f"{title.name}, {' '.join(hint)}" if hint and draw.random() < 0.6 else title.name


def _tuned_writer(work: Workspace) -> Any:
    """GPT-2, taught to follow a subject with a post about it."""
    tokenizer = AutoTokenizer.from_pretrained(work.model(WRITER))
    examples = annotated(work.sources["wnut17.train"], "wnut17") + annotated(work.sources["btc.train"], "btc")
    rows = []
    for example in examples * 2:
        words = ["http://t.co" if word.startswith("http") else word for word in example.words]
        names = [text_of(words[start:end]) for start, end, _ in names_in(example) if words[start][0].isalnum()]
        longest = sorted((word.lower() for word in words if word.isalpha()), key=len)[-3:] or [""]
        subjects = [draw.choice(names or longest), draw.choice(longest)][: draw.choice([1, 2])]
        post = re.sub(r"& (amp|lt|gt);", r"&\1;", text_of(words).replace(" n't", "n't")).replace("&amp;", "&")
        ids = tokenizer.encode(f"{', '.join(dict.fromkeys(subjects))}\n{' '.join(post.split())}")
        rows.append(torch.tensor([tokenizer.eos_token_id, *ids, tokenizer.eos_token_id][:LONGEST]))
    model = AutoModelForCausalLM.from_pretrained(work.model(WRITER)).to(DEVICE)

    def loss(batch: list[Tensor]) -> Tensor:
        ids = pad_sequence(batch, batch_first=True, padding_value=-100).to(DEVICE)
        return model(ids.clamp(min=0), labels=ids, use_cache=False).loss

    draw.shuffle(rows)
    fit(model, batched(rows, 96), loss, 1e-4)
    return model


def named(work: Workspace) -> None:
    """Posts that hold a title of known type: the only labels for characters, and most of those for events."""
    model = _tuned_writer(work)
    work.save("writer", model.state_dict())
    common = set(work.sources["words-en"][:8000])
    known = [
        t for t in work.titles("en") if t.type != "Thing" and t.name.lower() not in common and t.name[-1].isalnum()
    ]
    known = [
        t for t in known if all(word[0].isupper() or len(word) <= 3 or word[0].isdigit() for word in t.name.split())
    ]
    titles = [Title(name.name, name.type, 2, name.gloss) for name in draw.choices(written_names("en"), k=scaled(2100))]
    for kind in TYPES:
        if pool := [title for title in known if title.type == kind]:
            count = scaled(3500 if kind == "Product" else 1400)
            titles += draw.choices(pool, [(1, 5, 20)[title.fame] for title in pool], k=count)
    posts = _write(work, model, [f"{_subject(title)}\n" for title in titles])
    work.save("named", [example for pair in zip(posts, titles, strict=True) if (example := with_title(*pair))])


def posts(work: Workspace) -> None:
    model = AutoModelForCausalLM.from_pretrained(work.model(WRITER))
    model.load_state_dict(work.load("writer"))
    work.save("posts", list(_write(work, model, [f"{subject}\n" for subject in _subjects(work, scaled(672_000))])))


def comments(work: Workspace) -> None:
    """From the model as published, which has read more kinds of text than posts."""
    prompts = [draw.choice(COMMENT_PROMPTS).replace("{}", subject) for subject in _subjects(work, scaled(210_000))]
    texts = _write(work, AutoModelForCausalLM.from_pretrained(work.model(WRITER)), prompts)
    work.save("comments", [re.sub(r'(?<=[.!?]) [^.!?]*$|(?<=[.!?,])".*', "", text) for text in texts])


@torch.no_grad()
def turkish(work: Workspace) -> None:
    """For want of openly licensed Turkish posts, a masked language model rewrites invented ones, piece by piece."""
    tokenizer = AutoTokenizer.from_pretrained(work.model(BASES["tr"]))
    model = AutoModelForMaskedLM.from_pretrained(work.model(BASES["tr"])).to(DEVICE).eval()
    seeds = [text_of(example.words) for example in invented("tr", work.titles("tr"), scaled(105_000), draw)]
    seeds += [
        text_of(words_of(post["text"])) for post in draw.choices(work.sources["trwikiner.train"], k=scaled(63_000))
    ]
    texts = []
    for batch in batched(sorted(seeds, key=len), 2048):
        encoded = tokenizer(batch, padding=True, truncation=True, max_length=96, return_special_tokens_mask=True)
        ids, mask, fixed = (
            torch.tensor(encoded[k], device=DEVICE) for k in ("input_ids", "attention_mask", "special_tokens_mask")
        )
        for _ in range(5):
            hidden = (torch.rand(ids.shape, device=DEVICE) < 0.16) & (fixed == 0)
            hidden &= ~hidden.roll(1, 1)
            with mixed_precision():
                states = model.roberta(ids.masked_fill(hidden, tokenizer.mask_token_id), mask)[0]
                logits = model.lm_head(states[hidden])
            logits[:, tokenizer.all_special_ids] = -1e4
            logits, choices = logits.topk(40)
            ids[hidden] = choices.gather(1, torch.multinomial(logits.float().softmax(1), 1))[:, 0]
        texts += tokenizer.backend_tokenizer.decode_batch(ids.tolist(), skip_special_tokens=True)
    work.save("turkish", texts)


if __name__ == "__main__":
    {stage.__name__: stage for stage in (named, posts, comments, turkish)}[sys.argv[2]](Workspace(sys.argv[1]))
