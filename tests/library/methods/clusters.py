"""Preprocessed, made-up samples with a known answer."""

import numpy as np


def clusters(*, sizes=(15, 15, 15), genes=120, markers=5, effect=3.0, seed=0):
    """Return (values, labels). Class c is raised by `effect` in the `markers` genes from c * `markers` on."""
    labels = np.repeat(np.arange(len(sizes)), sizes)
    noise = np.random.default_rng(seed).normal(size=(len(labels), genes))
    return (noise + effect * (np.arange(genes) // markers == labels[:, None])).astype(np.float32), labels


def seeded(seed=0):
    return np.random.default_rng(seed)
