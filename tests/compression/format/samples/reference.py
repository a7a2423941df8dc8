"""A second decoder of streams of samples, slow and plain, that follows docs/format/samples.md section by section."""

from collections import defaultdict
from copy import copy
from types import SimpleNamespace
from unittest import mock

import numpy as np

from tests.compression.format.reference import WEIGHTS, L, Reader, S, clip, outlines

NETWORKS = dict(np.load(WEIGHTS / "samples-2.npz"))
PRIORS = dict(np.load(WEIGHTS / "priors-2.npz"))
OFFSETS = [(row, col) for row in range(0, -5, -1) for col in range(-4, 5) if row or col < 0]
TEMPLATE = sorted(OFFSETS, key=lambda offset: offset[0] ** 2 + offset[1] ** 2)
SIZES = 1, 2, 4, 10, 18, 40


def mix(a, *values):
    for b in values:
        a = (a + b) * 0x2F0B4C47 % 2**32
    return a


def integer(reader):
    return 2 ** (n := reader.bypass(5)) + reader.bypass(n) if reader.bypass(1) else 0


def decode(stream, shape, valid=None):
    reader, (h, w, C) = Reader(stream), shape

    def table(k):
        return array(reader, 1, integer(reader) + 1, k)[0]

    match reader.bypass(2):
        case 0:
            samples = array(reader, h, w, C, valid)
        case 1:
            lists = [np.cumsum([integer(reader), *table(1)[:, 0]]) for _ in range(C if reader.bypass(1) else 1)]
            ranks = array(reader, h, w, C, valid)
            samples = np.dstack([lists[c % len(lists)][ranks[..., c]] for c in range(C)])
        case 2:
            samples = table(C)[array(reader, h, w, 1, valid)[..., 0]]
        case 3:
            with mock.patch.dict("tests.compression.format.reference.NETWORKS", PRIORS):
                regions = outlines(reader, SimpleNamespace(features=(4, 0, -20)), h, w)
            samples = array(reader, 1, int(regions.max()) + 1, C)[0][regions]
    return samples if valid is None else samples * valid[..., None]


def array(reader, h, w, C, valid=None):
    low, peak = integer(reader), integer(reader)
    if not peak:
        return np.full((h, w, C), low)
    scale = integer(reader) + 1
    return low + scale * Pixels(reader, h, w, C, valid, peak, integer(reader), reader.bypass(1)).rows()


def count_in(counts, k):
    counts[k] += 1
    if counts[k] == 255:
        counts[:] = counts[0] // 2, counts[1] // 2


class Pixels:
    def __init__(self, reader, h, w, C, valid, peak, max_error, has_candidates):
        self.reader, self.h, self.w, self.C, self.stride = reader, h, w, C, w + 8
        self.peak, self.max_error, self.has_candidates = peak, max_error, has_candidates
        self.t, self.b = [row * (w + 8) + col for row, col in TEMPLATE], clip((h * w).bit_length() + 1, 12, 21)
        outcomes = np.zeros((h, w), int) if valid is None else -3 * ~valid
        self.outcomes = np.pad(outcomes, ((5, 0), (4, 4))).ravel().tolist()
        self.samples, self.keys = [[0] * C for _ in self.outcomes], [0] * len(self.outcomes)
        self.errors = defaultdict(lambda: (0, 0, 0, 0))  # by position and channel: filter, median, blend, chosen
        self.slots = defaultdict(lambda: SimpleNamespace(hash=0, positions=[0, 0], counts=[0, 0]))
        self.counters, self.last_seen, self.means = defaultdict(lambda: [0, 0]), defaultdict(int), [0] * C
        self.match, self.columns = [self.stride, 0], [(self.stride, 0)] * self.stride
        self.since_break = self.last_break = 0
        self.weights = np.zeros((C, 20), int)
        self.weights[:, 2] = -(2**15)
        for c in range(1, C):
            self.weights[c, [5 + 5 * min(c, 2), 8 + 5 * min(c, 2)]] = 2**16, 2**15
        self.networks = defaultdict(dict)
        for key, value in NETWORKS.items():
            self.networks[key.split(".")[0]][key.split(".")[1]] = value.astype(int)

    def predict(self, name, features):
        self.reader.net = self.networks[name]
        self.reader.f = np.pad(features, (0, len(self.reader.net["first"]) - len(features)))
        self.reader.predict()

    def copy(self, p, source):
        self.samples[p], self.keys[p] = copy(self.samples[source]), self.keys[source]

    def find(self, hash):
        slot = self.slots[hash >> 32 - self.b]
        if slot.hash != hash:
            slot.hash, slot.counts = hash, [0, 0]
        return slot

    def update(self, slot, p, has_first, has_second):
        if not (has_first and slot.counts[0]):
            slot.positions[1], slot.counts = slot.positions[0], [slot.counts[1] * has_second, slot.counts[0]]
        slot.positions[0] = p
        count_in(slot.counts, 0)

    def decide_copy(self, is_run, features, contexts, output):
        """The bit, and its logit."""
        counters = [self.counters[mix(c ^ c >> 15, k + 1) >> 32 - self.b] for k, c in enumerate(contexts)]
        common = [L(self.max_error), L(self.peak) // 2, 16 * (self.C > 1), 16 * is_run]
        self.predict("copies", common + [L(n) for counter in counters for n in counter] + features)
        logit = int(self.reader.net["last"][output] @ self.reader.summary) + 2**18 >> 19
        bit = self.reader.decision(output)
        for counter in counters:
            count_in(counter, bit)
        return bit, logit

    def rows(self):
        for start in range(5 * self.stride + 4, len(self.keys), self.stride):
            for k in range(4):
                self.copy(start - 1 - k, start - self.stride)
                self.copy(start - 8 + k, start - 9)
            p = start
            while p < start + self.w:
                p = self.step(p, start + self.w - p)
        return np.reshape(self.samples, (-1, self.stride, self.C))[5:, 4:-4]

    def step(self, p, n):
        self.rejected = {}  # the position of each key
        if self.outcomes[p] == -3:
            self.copy(p, p - self.stride)
            return p + 1
        if run := self.find_run(p, n):
            p = self.read_run(p, n, *run)
            if not self.rejected:
                return p
        is_picked = mix(self.keys[p - 1], 1, self.keys[p - self.stride]) < 2**29
        is_offered = self.has_candidates and (is_picked or any(self.outcomes[p + t] != 6 for t in self.t[:6]))
        if not (is_offered and self.read_candidates(p)):
            for c in range(self.C):
                self.spell(p, c)
            self.keys[p], self.outcomes[p] = mix(0, *self.samples[p]), 6
        if is_offered:
            self.learn(p)
        return p + 1

    def find_run(self, p, n):
        keys, stride, (distance, trust) = self.keys, self.stride, self.match
        for kind, D in list(enumerate((distance, stride, 1)))[trust < 48 :]:
            if any(keys[q] != keys[q - D] for q in range(p - 3, p)):
                continue
            rows = p - stride, p - 2 * stride
            ends = (i - 2 for i in range(-1, min(n, 258)) if any(keys[q + i] != keys[q + i - D] for q in rows))
            span = next(ends, min(n, 256))
            for i in range(min(span, distance) if kind and trust else 0):
                if keys[p + i - distance] != keys[p + i - stride if kind == 1 else p - 1]:
                    span = min(span, i)
            if span >= min(4, n):
                return kind, D, span
        return None

    def read_run(self, p, n, kind, D, span):
        f = [0] * 12 + [16 * (kind == k) for k in range(3)] + [L(span), L(self.match[1]), 16 * (span < min(n, 256))]
        f += L((p - self.last_break) // self.stride), L(self.since_break)
        f += [8 * self.outcomes[q] for q in (p - 1, p - self.stride, p - self.stride + span - 1)]
        a = mix(100, kind)
        contexts = mix(a, f[15] >> 3, f[17] >> 4), mix(a, self.keys[p - D], f[15] >> 4), mix(a + 1, n, span)
        holds, _ = self.decide_copy(True, f[12:], (*contexts, mix(a + 2, f[16] >> 4, f[19] >> 3)), kind)
        end = p + (span if holds else min(self.reader.count(3), span - 1))
        for q in range(p, end):
            self.copy(q, q - D)
            self.match[1] = min(self.match[1] + (kind == 0 and self.keys[q] != self.keys[q - 1]), 1023)
        self.since_break = holds * (self.since_break + 1)
        if not holds:
            self.last_break, self.rejected = end, {self.keys[end - D]: end - D}
        return end

    def sources(self, p):
        """The position and votes of each."""
        hashes, x = [0], p % self.stride
        for t in self.t:
            hashes.append(mix(hashes[-1] + 1, self.keys[p + t]))
        self.orders, self.noted = [self.find(hashes[size]) for size in SIZES], []
        for D, trust in (self.match, self.columns[x], self.columns[x + 4]):
            agreement = next((k for k, t in enumerate(self.t) if self.keys[p + t] != self.keys[p + t - D]), 40)
            self.noted.append((agreement, trust, D))
        sources = [(p - D, agreement * (1 + (trust > 0)) + min(trust, 16)) for agreement, trust, D in self.noted]
        for size, slot in zip(SIZES, self.orders, strict=True):
            sources += [(slot.positions[k], (size + 1) * min(slot.counts[k], 3 - k)) for k in range(2)]
        return sources + [(p + t, votes) for t, votes in zip(self.t, [6, 6, 2, 2] + 14 * [1], strict=False)]

    def read_candidates(self, p):
        keys, sources, votes, positions = self.keys, self.sources(p), defaultdict(int), {}
        for q, n in sources:
            if n and keys[q] not in self.rejected:
                votes[keys[q]] += n
                positions.setdefault(keys[q], q)
        W, N, NW, NE = (keys[p + t] for t in self.t[:4])
        near = np.array([self.samples[p + t][:3] for t in self.t[:4]])
        for rank in range(min(20, len(votes))):
            K = max(votes, key=votes.get)
            stances = [0 if not n else 1 if keys[q] == K else -(keys[q] in votes) for q, n in sources]
            f = [L(rank), 4 * len(self.rejected), L(votes[K]), L(sum(votes.values()) - votes[K])]
            backers = top = 0
            for (agreement, trust, _), stance in zip(self.noted, stances, strict=False):
                f += stance * 16, stance * L(agreement), stance * L(trust)
                backers = 2 * backers + (stance == 1)
            for order, slot in enumerate(self.orders):
                pair = np.array(stances[3 + 2 * order :][:2])
                f += L((pair == 1) @ slot.counts), L((pair == -1) @ slot.counts), 16 * pair[0]
                backers, top = 3 * backers + int(pair[0]) + 1, order + 1 if 1 in pair else top
            v = np.array(self.samples[positions[K]][:3])
            f += [16 * stance for stance in stances[15:]] + [16 * (W == NW), 16 * (N == NW), 16 * (N == NE)]
            f += [8 * self.outcomes[p + t] for t in self.t[:4]] + [S(v[0] - sample) for sample in near[:, 0]]
            spreads = v - near[0] - near[1] + near[2], 2 * v - near[0] - near[1], near[:2] - near[2]
            f += [L(abs(spread).sum()) for spread in spreads]
            r, pattern = min(rank, 2), int("".join(str(int(stance == 1)) for stance in stances[15:]), 2)
            contexts = mix(r, backers), mix(r + 3, pattern >> 6), mix(6 + (r > 0), K, pattern >> 14)
            is_taken, logit = self.decide_copy(False, f, (*contexts, mix(8, K - W, K - N, N - NW)), 23 + 7 * r + top)
            if is_taken:
                self.copy(p, positions[K])
                self.outcomes[p] = min(rank + 1, 4)
                for c in range(self.C):
                    error = clip(self.samples[p][c] - self.median(p, c), -(2**30), 2**30)
                    self.errors[p, c] = error, error, 0, error
                return True
            self.rejected[K] = positions[K]
            del votes[K]
            if logit < -192:
                break
        return False

    def learn(self, p):
        keys, right = self.keys, [noted for noted in self.noted if self.keys[p - noted[2]] == self.keys[p]]
        agreement, trust, D = max(right, key=lambda noted: noted[:2], default=(-1, 0, self.match[0]))
        for size, slot in zip(SIZES, self.orders, strict=True):
            if slot.positions[0] != p:
                fits = [slot.counts[k] > 0 and keys[slot.positions[k]] == keys[p] for k in range(2)]
                if any(fits) and size > agreement:
                    agreement, trust, D = size, 0, p - slot.positions[fits.index(True)]
                self.update(slot, p, *fits)
        self.match = [D, trust]
        if agreement >= 0 and keys[p] != keys[p - 1]:
            self.match[1] = min(trust + 1, 1023)
            self.columns[p % self.stride] = tuple(self.match)

    def median(self, p, c):
        W, N, NW = (self.samples[p + t][c] for t in self.t[:3])
        return clip(W + N - NW, min(W, N), max(W, N))

    def blend(self, p, c):
        pixels = np.array([self.samples[p + t] for t in (*self.t[:6], 0)])
        u, v = pixels[:, [max(c - 2, 0), c - 1]], pixels[:6, c]
        A = ((2 + np.arange(6)) * (3 + abs(u[6] - u[:6]).sum(1))).argmin()
        m, d = u[6] - u[A], u[:6] - u[A]
        g = np.where(d @ m > 0, 4, 1) * [3, 3, 1, 1, 1, 1]
        a, b = 16 * m.sum() + (g * (d @ m)) @ (v - v[A]), 32 + g @ (d * d).sum(1)
        return int(clip(v[A] + (2 * a + b) // (2 * b), 0, self.peak))

    def spell(self, p, c):
        reader, peak, d, here = self.reader, self.peak, 2 * self.max_error + 1, self.samples[p]

        def around(channel, n):
            return [self.samples[p + t][channel] for t in self.t[:n]]

        def errors(channel, kind=3):
            return [self.errors[p + t, channel][kind] for t in self.t[:12]]

        def F(n):
            return S((2 * n + unit) // (2 * unit))

        def M(*magnitudes):
            return L(sum(map(abs, magnitudes)) // unit)

        W, N, NW, NE, *_ = near = around(c, 10)
        reference = (W + N) // 2
        taps = [sample - reference for sample in near]
        for other in range(max(c - 2, 0), c):
            taps += [sample - sum(around(other, 2)) // 2 for sample in (here[other], *around(other, 4))]
        z = max(max(map(abs, taps)).bit_length() - 16, 0)
        taps = np.pad(taps, (0, 20 - len(taps))) >> z
        total = int(self.weights[c] @ taps) + 2**15
        filtered, median = clip(reference + (total >> 16 - z), 0, peak), self.median(p, c)
        E1, E2, E3 = (sum(map(abs, errors(c, kind)[:6])) for kind in range(3))
        prediction, E = (filtered, E1) if E1 < E2 else (median, E2)
        blend = self.blend(p, c) if c and peak < 2**14 else None
        prediction, E = (blend, E3) if blend is not None and E3 <= 3 * E >> 2 else (prediction, E)
        shift = next(k for k in range(40) if 65 * d << k > E)
        unit = d << shift
        f = [L(self.max_error), M(E1), M(E2), 16 * (c > 0), 16 * (E1 < E2), ((total >> 12) % 16 - 8) * (unit == 1)]
        f += [F(value - prediction) for value in (filtered, median, *near[:6])] + [F(e) for e in errors(c)[:6]]
        f += map(abs, f[14:20])
        f += [16 * holds for holds in (W == NW, N == NW, N == NE, prediction == 0, prediction == peak)]
        last, second = self.errors[p, c - 1][3], self.errors[p, max(c - 2, 0)][3]
        f += [F(last), M(last, second), 0, *(16 * (here[c - 1] == v) for v in around(c - 1, 2))] if c else [0] * 5

        prefix = mix(0, *here[:c])
        context, expected = mix(prefix, -1 - c), [None, None]

        def is_rejected(v):
            return c == self.C - 1 and mix(prefix, v) in self.rejected

        def entry(v):
            return ((context >> 32 - self.b) + v) % 2**self.b

        def recency(v):
            if v in expected or is_rejected(v) or not 0 <= v <= peak:
                return -16
            return (q := self.last_seen[entry(v)]) and 36 - 2 * min(p - q >> 9, 1023).bit_length()

        slot = self.find(context) if c and self.has_candidates else None
        for k in range(2 if slot else 0):
            v = self.samples[slot.positions[k]][c]
            expected[k] = v if slot.counts[k] > (0 if self.rejected else 2) and not is_rejected(v) else None
        f += [L(peak) // 2, 16 * self.has_candidates, *((0, 0) if blend is None else (F(blend - prediction), M(E3)))]
        f += min(8 * shift, 64), min(M(prediction), 48), min(M(peak - prediction), 48)
        f += F(near[7] - prediction), F(near[9] - prediction), M(*errors(c)[6:]), M(self.means[c] >> 2)
        f += M(*errors(c - 1)[:6]), *map(F, errors(c - 1)[:2]), F(self.errors[p, c - 2][3])
        f += 16 * (-3 in (self.outcomes[p - 1], self.outcomes[p - self.stride])), L(len(self.rejected))
        f += [next((F(self.samples[q][c] - prediction) for q in self.rejected.values()), 0)]
        for k, v in enumerate(expected):
            f += (0, 0) if v is None else (F(v - prediction), 16 + L(slot.counts[k]))
        self.predict("samples", f + [0 if shift else recency(prediction + k * d) for k in range(-4, 5)])

        o, high = 43 * min(c, 2), 0
        sample = next((v for k, v in enumerate(expected) if v is not None and reader.decision(o + k)), None)
        if sample is None:
            if reader.decision(o + 2):
                is_negative = reader.decision(o + 3)
                count = reader.count(o + 3 + 20 * is_negative)
                high = (-1) ** is_negative * (1 + min(count + reader.bypass(32 * (count == 2**29)), peak // unit))
            sample = clip(prediction + d * ((high << shift) + reader.bypass(shift) - (1 << shift >> 1)), 0, peak)
        here[c] = sample
        self.errors[p, c] = [clip(sample - v, -(2**30), 2**30) for v in (filtered, median, blend or 0, prediction)]
        change = (65536 * clip(sample - reference >> z, -65535, 65535) - total + 2**15 << 10) // (64 + int(taps @ taps))
        self.weights[c] = (self.weights[c] + (change * taps + 2**15 >> 16)).clip(-(2**20), 2**20)
        self.means[c] += abs(sample - prediction) - (self.means[c] >> 5)
        self.last_seen[entry(sample)] = p
        if slot:
            self.update(slot, p, *(self.samples[q][c] == sample for q in slot.positions))
