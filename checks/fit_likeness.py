"""Fits the weights of `ml.discovery.likeness`, on a corpus's training clips and the rivals that their votes bring.

`python -m checks.fit_likeness CORPUS`
"""

import sys
from collections import defaultdict
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from scipy.signal import fftconvolve

from checks.planting import AROUND, CLIP_S, RATE_HZ, SCENE_S, Clip, Indexed, plant, sounds, streets
from ml.discovery.fingerprints import A_GAINS, RATE, Query
from ml.discovery.likeness import WEIGHTS, compare, judge
from ml.discovery.search import ranked
from ml.scenes.manifest import read_manifest

ROUNDS, CLIPS, TIMES = 8, 400, 4  # each round plays other clips, at other speeds
EPOCHS, BATCH = 5, 32
LAYERS = {"cell_1": (11, 16), "cell_2": (16, 16), "band": (32, 32), "frame": (16, 16), "whole": (96, 32), "odds": (32,)}


def at_speed(clip, speed, most_s):
    places = np.arange(0, len(clip.audio) - 1, speed)[: most_s * RATE_HZ]
    return Clip(clip.group, np.interp(places, np.arange(len(clip.audio)), clip.audio).astype(np.float32))


def varied(audio, rng):
    """At times from another place, as a neighbour would hear it."""
    if rng.random() < 0.15:
        echoes = rng.normal(size=RATE_HZ // 2) * np.exp(-np.linspace(0, rng.uniform(4, 20), RATE_HZ // 2))
        echoes[0] = np.linalg.norm(echoes) * rng.uniform(1, 3)
        audio = fftconvolve(audio, echoes.astype(np.float32))[: len(audio)]
    return audio, rng.choice([4, 6, 6, 6, 6, 8, 15, 35])


def selection(indexed, planting, rng):
    """The whole sound, more than it, or a part that holds its loudest frame."""
    (first, end), kind = planting.frames, rng.random()
    if kind < 0.15:
        return first - RATE * rng.integers(3), end + RATE * rng.integers(3)
    if kind < 0.4:
        loudest = first + (indexed.energy[AROUND + first : AROUND + end] @ A_GAINS).argmax() // RATE * RATE
        return max(first, loudest - RATE * rng.integers(3)), min(end, loudest + RATE * rng.integers(1, 4))
    return first, end


def measured(energy, rng):
    """By another microphone, or by a sensor with fewer bands or longer frames. The query is the first."""
    kind = rng.random()
    if kind < 0.2:
        slopes = rng.normal(0, 0.08, (len(energy), 1, energy.shape[2])).cumsum(axis=2)
        return energy * np.exp(slopes + rng.normal(0, 1, (len(energy), 1, 1))).astype(np.float32)
    if kind < 0.3:
        energy[..., : rng.integers(2, 6)] = energy[..., energy.shape[2] - rng.integers(4) :] = np.nan
    elif kind < 0.35:
        for own, shift in zip(energy, rng.integers(2, size=len(energy)), strict=True):
            pairs = own[shift : len(own) - shift].reshape(-1, 2, own.shape[1])
            pairs[:] = pairs.mean(axis=1, keepdims=True)
    return energy


def examples(backgrounds, clips, rng):
    """For each query, its candidates' cells and whether each is the same sound."""
    energy, planted = plant(backgrounds, clips, TIMES, rng, lambda audio: varied(audio, rng), rng.choice([0, 0.2, 1]))
    indexed = Indexed(energy)
    for planting in planted[: len(planted) * 3 // 4]:
        first, end = selection(indexed, planting, rng)
        twins = np.array([first + (p.start_s - planting.start_s) * RATE for p in planted if p.clip == planting.clip])
        if bare := rng.random() < 0.1:  # the street alone, which should find nothing in other streets
            first = int(planting.start_s // SCENE_S * SCENE_S + rng.integers(14, 17)) * RATE
            end = first + RATE * rng.integers(1, 5)
        same, rivals = [], []
        for frame in islice(ranked(Query.of(indexed.read([first], end - first)[0]), indexed.hours), 128):
            there = planted[min((frame + end - first) // RATE // SCENE_S, len(planted) - 1)]
            if abs(frame - first) < 10 * RATE or (bare and there.under == planting.under):
                continue
            if not bare and np.abs(twins - frame).min() < 2:
                same.append(frame)
            elif clips[there.clip].group != clips[planting.clip].group:
                rivals.append(frame)
        if not bare and rng.random() < 0.3:  # else only rivals share a background, and an exact copy passes for one
            same.append(first)
        if frames := same + rivals[:5] + rng.permutation(rivals[5:])[:3].tolist():
            own, *found = measured(indexed.read([first, *frames], end - first), rng)
            if first in same:
                found[len(same) - 1] *= np.exp(rng.normal(0, rng.choice([0, 0.03, 0.1]), own.shape))
            yield compare(Query.of(own), np.stack(found)).astype(np.float16), np.arange(len(frames)) < len(same)


def gather(folder, entries, rng):
    """By the length of the query, which a batch must share."""
    backgrounds, clips = streets(folder, entries), list(islice(sounds(folder, entries, 4), 3 * CLIPS))
    found = defaultdict(list)
    for number in range(ROUNDS):
        print(f"Planting, round {number + 1} of {ROUNDS}", flush=True)
        under = [at_speed(each, rng.uniform(0.75, 0.99), 60) for each in backgrounds]
        chosen = rng.choice(len(clips), CLIPS, replace=False)
        for cells, same in examples(under, [at_speed(clips[i], rng.uniform(0.8, 1.25), CLIP_S) for i in chosen], rng):
            found[cells.shape[1]].append((cells, same))
    return [[torch.from_numpy(np.concatenate(part)) for part in zip(*own, strict=True)] for own in found.values()]


def fit(groups, rng):
    torch.manual_seed(0)
    weights = {name: torch.randn(shape) * (2 / shape[0]) ** 0.5 for name, shape in LAYERS.items()}
    weights |= {f"{name}_bias": torch.zeros(shape[1:]) for name, shape in LAYERS.items()}
    optimiser = torch.optim.AdamW([each.requires_grad_() for each in weights.values()], fused=True)
    steps = EPOCHS * sum(-(-len(same) // BATCH) for _, same in groups)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=steps, pct_start=0.1)
    for epoch in range(EPOCHS):
        batches = [(*group, rows) for group in groups for rows in torch.randperm(len(group[1])).split(BATCH)]
        total = 0
        for cells, same, rows in (batches[index] for index in rng.permutation(len(batches))):
            odds = judge(cells[rows].float(), weights, torch)
            loss = torch.nn.functional.binary_cross_entropy_with_logits(odds, same[rows].float())
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(weights.values(), 1)
            optimiser.step()
            schedule.step()
            total += loss.item()
        print(f"Epoch {epoch + 1} of {EPOCHS}: loss {total / len(batches):.4f}", flush=True)
    return {name: each.detach().numpy() for name, each in weights.items()}


if __name__ == "__main__":
    folder, rng = Path(sys.argv[1]), np.random.default_rng(0)
    entries = [entry for entry in read_manifest(folder) if entry.split == "train"]
    rng.shuffle(entries)
    np.savez(WEIGHTS, **fit(gather(folder, entries, rng), rng))
