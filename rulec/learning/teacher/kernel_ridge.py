"""Kernel ridge regression with a linear part. It fits the smooth trends that trees can only approximate by steps."""

import numpy as np
from numpy.typing import NDArray

from rulec.learning import config
from rulec.learning.binning import MAX_BINS, MISSING_BIN, Binned, Codes
from rulec.learning.sample import Sample

Matrix = NDArray[np.float64]

_BLOCK_ROWS = 1_024


class _Coordinates:
    """Numbers as standardised ranks, and an indicator for each of the commoner categories and for missing values."""

    def __init__(self, binned: Binned) -> None:
        shares = np.array([np.bincount(column, minlength=MAX_BINS) for column in binned.codes]) / binned.row_count
        self._ordered = np.flatnonzero(binned.ordered)
        present = shares[self._ordered]
        present[:, MISSING_BIN] = 0
        present /= np.maximum(present.sum(axis=1, keepdims=True), 1e-12)
        ranks = np.cumsum(present, axis=1) - present / 2 - 0.5
        ranks[:, MISSING_BIN] = 0
        self._ranks = ranks / (np.sqrt((present * ranks**2).sum(axis=1, keepdims=True)) + 0.02)
        spread = shares * (1 - shares)
        spread[self._ordered, 1:] = 0
        chosen = np.argsort(-spread, axis=None, kind="stable")[
            : min(np.count_nonzero(spread), config.Ridge.max_indicators)
        ]
        self._features, self._bins = np.unravel_index(chosen, spread.shape)
        self._means = shares[self._features, self._bins]

    def of(self, by_row: Codes) -> Matrix:
        numbers = self._ranks[np.arange(len(self._ordered)), by_row[:, self._ordered]]
        return np.hstack([numbers, (by_row[:, self._features] == self._bins) - self._means])


class KernelRidge:
    def __init__(self, sample: Sample, rng: np.random.Generator) -> None:
        self._coordinates = _Coordinates(sample.binned)
        points = self._coordinates.of(sample.binned.codes.T)
        self._landmarks = points[rng.permutation(len(points))[: config.Ridge.landmarks]]
        self._variance = float((points**2).sum() / len(points)) + 1e-9
        # Nystrom's method: whitened similarities to some landmark rows stand in for a Gaussian kernel between all rows.
        values, vectors = np.linalg.eigh(self._kernel(self._landmarks))
        whitening = vectors / np.sqrt(np.maximum(values, 0) + 1e-4)
        self._linear = points.shape[1] if points.shape[1] <= config.Ridge.max_linear else 0
        scale = np.sqrt(config.Ridge.linear_weight / self._variance)
        design = np.hstack([self._kernel(points) @ whitening, points[:, : self._linear] * scale])

        truth = np.eye(sample.class_count)[sample.labels]
        self._prior = truth.mean(axis=0)
        fits = _ridge_fits(design, truth - self._prior, sample.weights / (sample.weights.mean() or 1))
        trials = (
            (_softmax((left_out + self._prior) * sharpness), sharpness, coefficients)
            for coefficients, left_out in fits
            for sharpness in config.Ridge.sharpnesses
        )
        # `unseen` has each row's probabilities by a fit to all the other rows.
        self.unseen, self._sharpness, coefficients = min(trials, key=lambda trial: ((trial[0] - truth) ** 2).sum())
        self._by_landmark = whitening @ coefficients[: len(whitening)]
        self._by_coordinate = scale * coefficients[len(whitening) :]

    def probabilities(self, by_row: Codes) -> Matrix:
        blocks = (self._coordinates.of(by_row[at : at + _BLOCK_ROWS]) for at in range(0, len(by_row), _BLOCK_ROWS))
        scores = [
            self._kernel(points) @ self._by_landmark + points[:, : self._linear] @ self._by_coordinate
            for points in blocks
        ]
        return _softmax((np.vstack(scores) + self._prior) * self._sharpness)

    def _kernel(self, points: Matrix) -> Matrix:
        closeness = points @ self._landmarks.T
        closeness -= (points**2).sum(axis=1, keepdims=True) / 2
        closeness -= (self._landmarks**2).sum(axis=1) / 2
        closeness /= self._variance
        return np.exp(closeness, out=closeness)


def _ridge_fits(design: Matrix, targets: Matrix, weights: Matrix) -> list[tuple[Matrix, Matrix]]:
    """For each penalty: the coefficients, and what each row would be given had it been left out of the fit."""
    roots = np.sqrt(weights)[:, None]
    values, vectors = np.linalg.eigh((design * roots).T @ (design * roots))
    rotated = design @ vectors
    projected = rotated.T @ (targets * weights[:, None])
    squares = (rotated * roots) ** 2
    fits = []
    for penalty in config.Ridge.penalties:
        inverse = 1 / (np.maximum(values, 0) + penalty)[:, None]
        leverage = np.minimum(squares @ inverse, 1 - 1e-9)
        fitted = rotated @ (projected * inverse)
        fits.append((vectors @ (projected * inverse), (fitted - leverage * targets) / (1 - leverage)))
    return fits


def _softmax(scores: Matrix) -> Matrix:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares: Matrix = powers / powers.sum(axis=1, keepdims=True)
    # The last digits of a matrix product vary with the threads that shared it. They must not reach the rules.
    return shares.round(3)
