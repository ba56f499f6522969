"""Finding a season's length, and taking the season out of series."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft, linalg, ndimage, signal

from fitserve.learning.forecasting.clock import LONGEST_SEASON
from fitserve.learning.forecasting.panel import bridged

FEWEST_CYCLES = 1.5
DECAYS = 1.0, 0.8, 0.5
"""How much a cycle counts towards the pattern of the next."""
SMOOTH_FROM = 30
SPIKE = 10
MOST_CYCLES_BY_MATRIX = 300
"""Up to here one product of matrices is quicker than a filter."""
SERIES_SAMPLED, STEPS_SAMPLED = 50, 5000


def autocorrelation(series: Sequence[np.ndarray], most: int) -> np.ndarray:
    """Up to `most` lags, averaged over the series, once a parabola is taken out of each."""
    total = np.zeros(most + 1)
    for values in series:
        steps, values = np.linspace(-1, 1, len(values)), bridged(values[None])[0]
        rest = values - np.polyval(np.polyfit(steps, values, 2), steps)
        if rest.std() > 1e-9 * np.abs(values).max():
            lagged = fft.irfft(np.abs(fft.rfft(rest, 2 * len(rest))) ** 2)[: min(len(rest), most + 1)]
            total[: len(lagged)] += lagged / lagged[0]
    return total / len(series)


def find_season(series: Sequence[np.ndarray], calendar: Sequence[int]) -> int:
    """The calendar's shortest season, unless the values repeat clearly better at some other distance."""
    usual = calendar[0] if calendar and calendar[0] <= LONGEST_SEASON else 1
    longest = [values[-STEPS_SAMPLED:] for values in sorted(series, key=len)[-SERIES_SAMPLED:]]
    longest = [values for values in longest if len(values) >= 8 and not np.isnan(values).all()]
    if not longest:
        return usual
    most = min(len(longest[-1]) // 2, LONGEST_SEASON) + 1
    likeness = autocorrelation(longest, most)
    peaks, found = signal.find_peaks(likeness, height=max(0.2, 2.5 / np.sqrt(sum(map(len, longest)))), prominence=0.1)
    if not len(peaks):
        return usual
    best = int(peaks[np.argmax(found["peak_heights"] >= 0.9 * found["peak_heights"].max())])
    if best >= 8:
        # Noise moves a broad peak by a step or two, but its multiples tell the length more exactly.
        near = np.arange(best - best // 8, min(best + best // 8, most, LONGEST_SEASON) + 1)
        multiples = np.arange(1, max(1, most // near[-1]) + 1)
        best = int(near[likeness[near[:, None] * multiples].sum(axis=1).argmax()])
    if usual == 1:
        return best
    explained = any(abs(best - season * max(1, round(best / season))) <= season // 20 for season in calendar)
    return best if not explained and usual < most and likeness[best] > likeness[usual] + 0.2 else usual


def trend_of(values: np.ndarray, period: int) -> np.ndarray:
    """The centred mean over one season, continued in a straight line to each end."""
    sums = np.cumsum(np.pad(values, ((0, 0), (1, 0))), axis=1)
    means = (sums[:, period:] - sums[:, :-period]) / period
    means = means if period % 2 else (means[:, 1:] + means[:, :-1]) / 2
    span = min(period, means.shape[1] - 1)
    out = np.arange(1, period // 2 + 1) / max(span, 1)
    before = means[:, :1] + (means[:, :1] - means[:, [span]]) * out[::-1]
    return np.hstack([before, means, means[:, -1:] + (means[:, -1:] - means[:, [-1 - span]]) * out])


def cycle_means(cycles: np.ndarray, decay: float) -> np.ndarray:
    """For each cycle, the sum of the other cycles, each weighed by its distance."""
    if cycles.shape[1] <= MOST_CYCLES_BY_MATRIX:
        return linalg.toeplitz(np.append(0, decay ** np.arange(1, cycles.shape[1]))) @ cycles

    def earlier(values: np.ndarray) -> np.ndarray:
        return signal.lfilter([0, decay], [1, -decay], values, axis=1)

    return earlier(cycles) + earlier(cycles[:, ::-1])[:, ::-1]


def pattern_of(swings: np.ndarray, period: int, decays: Sequence[float]) -> np.ndarray:
    """The part of `swings` that repeats. Gaps are NaN.

    Each cycle is predicted from the others. That chooses how fast the pattern changes and how smooth it is, and
    shrinks a pattern that is mostly noise to nothing.
    """
    count, length = swings.shape
    cycles = np.pad(swings, ((0, 0), (-length % period, 0)), constant_values=np.nan).reshape(count, -1, period)
    seen, cycles = np.isfinite(cycles).astype(float), np.nan_to_num(cycles)
    seen = seen[:1] if (seen == seen[:1]).all() else seen
    best, pattern = np.zeros(count), np.zeros_like(cycles)
    for width in (1, period // 48 * 2 + 3, period // 12 * 2 + 1) if period >= SMOOTH_FROM else (1,):
        sums, sizes = (
            ndimage.uniform_filter1d(part, width, mode="wrap") if width > 1 else part for part in (cycles, seen)
        )
        for decay in decays:
            other_sums, other_sizes = cycle_means(sums, decay), cycle_means(sizes, decay)
            known = seen * (other_sizes > 1e-9)
            guess = other_sums * (known / np.maximum(other_sizes, 1e-9))
            agreement, power, total = (
                np.einsum("ijk,ijk->i", a, b) for a, b in ((guess, cycles), (guess, guess), (known * cycles, cycles))
            )
            slope = np.clip(agreement / np.maximum(power, 1e-300), 0, 1)
            gain = (2 * slope * agreement - slope**2 * power) / np.maximum(total, 1e-300)
            evidence = gain / np.maximum(1 - gain, 1e-12) * known.sum(axis=(1, 2))
            trust = slope * np.clip(1 - 4 / np.maximum(evidence, 1e-12), 0, 1)
            if (better := gain > best).any():
                means = (other_sums + sums) / np.maximum(other_sizes + sizes, 1e-9)
                best[better], pattern[better] = gain[better], trust[better, None, None] * means[better]
    return (pattern - pattern.mean(axis=2, keepdims=True)).reshape(count, -1)[:, -length:]


def decompose(
    values: np.ndarray, periods: Sequence[int], steps: int, decays: Sequence[float] = DECAYS
) -> tuple[np.ndarray, np.ndarray]:
    """The sum of the seasons, continued for `steps`, and the trend."""
    length = values.shape[1]
    seasonal = np.zeros((len(values), length + steps))
    trend = values
    for period in periods:
        rest = values - seasonal[:, :length]
        pattern = np.zeros_like(values)
        # A straight line across a gap ignores the season, so a second pass draws it again.
        for _ in range(1 + np.isnan(values).any()):
            trend = trend_of(bridged(rest - pattern) + pattern, period)
            pattern = pattern_of(rest - trend, period, decays)
        seasonal += np.hstack([pattern, pattern[:, length - period + np.arange(steps) % period]])
    return seasonal, trend


@dataclass(frozen=True)
class Adjusted:
    """Series of one length without their seasons or gaps, and what puts the seasons back on the steps that follow."""

    values: np.ndarray
    factor: np.ndarray | float = 1.0
    term: np.ndarray | float = 0.0


def without_spikes(values: np.ndarray, periods: Sequence[int]) -> np.ndarray:
    """A value far from its neighbours becomes a gap, unless it recurs with a season or is among the newest."""
    whole = bridged(values)
    sizes = np.abs(whole - ndimage.median_filter(whole, (1, 5), mode="nearest"))
    usual = np.quantile(sizes, 0.9, axis=1, keepdims=True)
    spikes = (sizes > SPIKE * usual) & (usual > 0)
    spikes[:, -2:] = False
    for period in periods if spikes.any() else []:
        # Holidays move by a day or so from year to year.
        near = ndimage.maximum_filter1d(sizes, 3 if period >= SMOOTH_FROM else 1)
        spikes[:, period:] &= near[:, :-period] < sizes[:, period:] / 4
        spikes[:, :-period] &= near[:, period:] < sizes[:, :-period] / 4
    return np.where(spikes, np.nan, values)


def scales_with_level(values: np.ndarray, period: int) -> np.ndarray:
    """Whether each series is positive, and an unchanging factor fits its season better than an unchanging sum."""
    positive = np.nanmin(values, axis=1) > 0
    if positive.any():
        values = values[positive]
        plain, logs = (np.add(*decompose(form, [period], 0, DECAYS[:1])) for form in (values, np.log(values)))
        added, multiplied = (np.nansum(np.abs(values - fit), axis=1) for fit in (plain, np.exp(logs)))
        positive[positive.copy()] = multiplied < added
    return positive


def adjust(values: np.ndarray, periods: Sequence[int], steps: int) -> Adjusted:
    length = values.shape[1]
    periods = [period for period in periods if length >= max(FEWEST_CYCLES * period, period + 3)]
    values = without_spikes(values, periods)
    if not periods:
        return Adjusted(bridged(values))
    scaled = scales_with_level(values, periods[0])[:, None]
    seasonal = decompose(np.log(values, out=values.copy(), where=scaled), periods, steps)[0]
    factor, term = np.exp(seasonal * scaled), seasonal * ~scaled
    return Adjusted(bridged((values - term[:, :length]) / factor[:, :length]), factor[:, length:], term[:, length:])
