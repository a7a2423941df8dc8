"""A second decoder, slow and plain, that follows docs/format.md section by section. It shares no code with sspx."""

import io
import itertools
import lzma
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from scipy import fft, signal
from skimage import measure

WEIGHTS = Path(__file__).parents[3] / "apps" / "compression" / "format" / "weights"
NETWORKS = dict(np.load(WEIGHTS / "priors-1.npz"))
RESTORATION = dict(np.load(WEIGHTS / "restoration-1.npz"))
DECAYS = list(itertools.accumulate(range(352), lambda e, _: e * 4162825044 >> 32, initial=2**32))


def L(n):
    k = max(abs(int(n)).bit_length() - 8, 0)
    return min(((1 + (abs(int(n)) >> k)) ** 8).bit_length() - 1 + 8 * k, 127)


def sign(n):
    return int(n > 0) - int(n < 0)


def S(n):
    return sign(n) * L(n)


def clip(n, low, high):
    return min(max(n, low), high)


def step(qp):
    return 2 ** ((qp - 108) / 12)


def varint(file):
    byte = file.read(1)[0]
    return byte if byte < 128 else byte - 128 + 128 * varint(file)


class Reader:
    def __init__(self, stream):
        self.file = io.BytesIO(stream + bytes(6))
        self.range, self.low = 2**40, int.from_bytes(self.file.read(5))

    def bit(self, p):
        split = (self.range >> 16) * p
        bit = int(self.low < split)
        self.low, self.range = (self.low, split) if bit else (self.low - split, self.range - split)
        while self.range < 2**32:
            self.low, self.range = self.low % 2**32 * 256 + self.file.read(1)[0], self.range * 256
        return bit

    def bypass(self, n_bits):
        return sum(self.bit(32768) << place for place in reversed(range(n_bits)))

    def start(self, name, *features):
        self.net = {key.split(".")[1]: value.astype(int) for key, value in NETWORKS.items() if key.startswith(name)}
        self.f = np.array([*features, *[0] * (64 - len(features))])
        return self.f

    def predict(self):
        hidden = (self.f @ self.net["first"] + self.net["first_bias"] >> 4).clip(0, 4095)
        self.summary = (hidden @ self.net["second"] + self.net["second_bias"] >> 8).clip(0, 4095)

    def decision(self, output):
        k = clip(int(self.net["last"][output] @ self.summary) + 2**18 >> 19, -352, 352)
        p = 2**48 // (2**32 + DECAYS[abs(k)])
        p = p if k >= 0 else 65536 - p
        bit = self.bit(p)
        self.net["last"][output] += (65536 * bit - p) * self.net["rate"] * self.summary + 2**19 >> 20
        return bit

    def count(self, output):
        first = c = 0
        while c < 59 and self.decision(output + min(1 + c, 19)):
            first, c = first + 2 ** max(c // 2 - 1, 0), c + 1
        return first + self.bypass(max(c // 2 - 1, 0))

    def number(self, output):
        size = self.count(output)
        return -size if size and self.decision(output) else size


def decode(data):
    file = io.BytesIO(data[4:])
    varint(file), file.read(4)
    height, width = varint(file), varint(file)
    kind, flags, region_qp = file.read(3)
    channels, bits, method = kind & 7, kind >> 3, flags & 3
    header = SimpleNamespace(cell=(flags >> 2 & 3) + 1, region_qp=region_qp, n_planes=3 if channels > 2 else 1)
    downscale = file.read(1)[0] if flags & 32 else 1
    header.residual_qp = file.read(1)[0] if method == 1 else None
    header.strength, header.softness = divmod(file.read(1)[0] if method < 2 else 0, 16)
    max_error = varint(file) if method == 2 else 0
    alpha_steps = varint(file) if channels in (2, 4) else 0
    for _ in range(2 * varint(file) if flags & 64 else 0):
        file.read(varint(file))
    extra = file.read(varint(file)) if alpha_steps or method == 3 else b""
    reader, peak, dtype = Reader(file.read()), 2 ** (bits or 8) - 1, np.dtype(">u2" if bits else "u1")
    shape = (height, width, channels) if channels else (height, width)
    if method == 3:
        raw = lzma.decompress(extra[1:], lzma.FORMAT_RAW, filters=[{"id": lzma.FILTER_LZMA2, "dict_size": 2**23}])
        pixels = np.frombuffer(raw, dtype).reshape(shape)
        return pixels.cumsum(0).astype(dtype) if extra[0] else pixels

    header.size = -(-np.array([height, width]) // downscale)
    aq_map = 4 - samples(reader, *-(-header.size // 16), 1, 4, 0)[..., 0] if flags & 16 else np.zeros((1, 1))
    header.e = lambda y, x: aq_map[np.minimum(y // 16, len(aq_map) - 1), np.minimum(x // 16, aq_map.shape[1] - 1)]
    header.features = 4 * header.cell, 2 * header.softness, region_qp // 4 - 40
    regions = outlines(reader, header, *map(int, -(-header.size // header.cell)))
    planes = upsample(quadratics(reader, header, regions), header.cell, header.softness / 8, header.size)
    if method == 2:
        pixels = samples(reader, height, width, header.n_planes, peak, max_error)
    else:
        residual_planes, partition = residual(reader, header, regions) if method == 1 else (0 * planes, None)
        planes = upsample(
            restore(header, planes + residual_planes, residual_planes[0], regions, partition),
            downscale,
            0,
            (height, width),
        )
        basis = np.array([[1, 1, 1], [1, 0, -1], [-1, 2, -1]]) / np.sqrt([[3], [2], [6]]) if channels > 2 else [[1]]
        pixels = np.rint((planes.transpose(1, 2, 0) @ basis + 128) * peak / 255).clip(0, peak)
    if alpha_steps:
        alpha = samples(Reader(extra), height, width, 1, alpha_steps, 0)
        pixels = np.dstack([pixels, (alpha * peak + alpha_steps // 2) // alpha_steps])
    return pixels.astype(dtype).reshape(shape)


MOVES = (-1, 0), (0, 1), (1, 0), (0, -1)
TEMPLATE = [(0, -2), (0, -1), (0, 1), (0, 2), (1, -2), (1, -1), (1, 1), (1, 2), (1, 0), (2, 0), (3, 0), (4, 0), (2, -1)]
TEMPLATE += [(2, 1), (2, -2), (2, 2), (0, -3), (0, 3), (-1, -1), (-1, 1), (-1, -2), (-1, 2), (-2, -1), (-2, 1)]


def outlines(reader, header, H, W):
    f, cracks, visited, stack = reader.start("outlines", *header.features), defaultdict(set), set(), []

    def go(corner, heading, n=1):
        return corner[0] + n * MOVES[heading % 4][0], corner[1] + n * MOVES[heading % 4][1]

    def corner_feature(corner):
        inside = 0 < corner[0] < H and 0 < corner[1] < W
        return -16 if not inside else 16 if corner in visited else 32 * bool(cracks[corner])

    def draw(corner, heading, *memory):
        if corner_feature(end := go(corner, heading)) == 0:
            stack.append((end, heading, *memory))
        cracks[corner].add(heading), cracks[end].add((heading + 2) % 4)

    place = gap = n = 0
    while True:
        f[3:] = 0
        f[3:8] = 16, *(L(x) // 4 for x in (gap, n, (H * W - place) // (n + 1), place // (n + 1)))
        reader.predict()
        if not reader.decision(28) or (place := place + (gap := reader.count(8)) + 1) >= H * W:
            break
        n, f[3], start = n + 1, 0, divmod(place, W)
        visited.add(start)
        for heading in [1] * (start[0] > 0) + [2] * (start[1] > 0):
            draw(start, heading, [(0, 0)] * 6, [0] * 7, 0)
        while stack:
            at, heading, runs, turns, since_junction = stack.pop()
            side = 1 if runs[0][1] else 3
            exits = [(heading + turn) % 4 for turn in (0, side, 4 - side)]
            drawn = [heading_out in cracks[at] for heading_out in exits]
            known = [
                heading_out in cracks[at] or go(at, heading_out) in visited or go(at, heading_out) < start
                for heading_out in exits
            ]
            f[4:12] = *np.multiply(16, known + drawn), L(since_junction) // 2, 16 * (heading % 2)
            f[12:23] = [L(length) for length, _ in runs] + [16 * (flag != runs[0][1]) for _, flag in runs[1:]]
            f[23:26] = [8 * clip(runs[0][0] - runs[j][0], -3, 3) for j in (1, 2, 4)]
            f[26:40] = [16 * (turn == either) for turn in turns for either in (side, 4 - side)]
            f[40:] = [corner_feature(go(go(at, heading, ahead), exits[1], aside)) for ahead, aside in TEMPLATE]
            reader.predict()
            for choice in (1, 4, 2, 3, 5, 6, 7):
                has = [bool(choice >> k & 1) for k in range(3)]
                agrees = all(has[k] == drawn[k] for k in range(3) if known[k])
                if agrees and (all(has[k] or known[k] for k in range(3)) or reader.decision(choice)):
                    break
            else:
                has = drawn
            visited.add(at)
            for k in (2, 1, 0):
                if has[k] and not known[k]:
                    turn = (exits[k] - heading) % 4
                    new = [(0, turn == 1), *runs[:5]] if turn else [(min(runs[0][0] + 1, 127), runs[0][1]), *runs[1:]]
                    draw(at, exits[k], new, [turn, *turns[:6]], 0 if sum(has) > 1 else min(since_junction + 1, 255))
    is_open = np.ones((2 * H + 1, 2 * W + 1), bool)
    is_open[::2, ::2] = is_open[[0, -1]] = is_open[:, [0, -1]] = False
    for (row, col), headings in cracks.items():
        for heading in headings:
            is_open[go((2 * row, 2 * col), heading)] = False
    return measure.label(is_open, connectivity=1)[1::2, 1::2] - 1


def pairs_of(regions):
    """Neighbouring cells in different regions: side by side, and then stacked."""
    return [
        ((y, x), (y + down, x + 1 - down))
        for down in (0, 1)
        for y, x in np.ndindex(len(regions) - down, regions.shape[1] - 1 + down)
        if regions[y, x] != regions[y + down, x + 1 - down]
    ]


def quadratics(reader, header, regions):
    f, pairs = reader.start("colours", *header.features, 16 * (header.n_planes == 3)), pairs_of(regions)
    A, B, done, grid = np.zeros((3, 2), int), [0, 0, 0], [], np.zeros((header.n_planes, *regions.shape))

    def terms(region, row, col):
        y, x = row - region.origin[0], col - region.origin[1]
        return np.array([y**0, y, x, y * y, x * y, x * x], float)

    for index in range(regions.max() + 1):
        rows, cols = np.nonzero(regions == index)
        own = SimpleNamespace(origin=(rows[0], cols[0]), area=len(rows), q=np.zeros((3, 6), int), p=np.zeros((3, 6)))
        gram = terms(own, rows, cols) @ terms(own, rows, cols).T
        basis = np.linalg.inv(np.linalg.cholesky(gram + np.diag([0, *(0.001 + 1e-9 * gram.diagonal()[1:])])))
        size = step(header.region_qp) / header.cell * 2 ** (header.e(header.cell * rows, header.cell * cols).mean() / 2)
        border = [(a, b) for a, b in pairs if max(regions[a], regions[b]) == index]
        sampled = [(done[min(regions[a], regions[b])], np.add(a, b) / 2) for a, b in border[:: 1 + len(border) // 16]]
        f[4:8], q = [L(x) // 2 for x in (own.area, len(border), np.ptp(rows), np.ptp(cols))], own.q
        for c, t in itertools.product(range(header.n_planes), (1, 2, 3, 4, 5, 0)):
            f[8:16] = 16 * np.r_[np.arange(6) == t, c == 1, c == 2]
            f[16:20] = *(S(sign(A[c, j]) * q[j, t]) * (j < c) for j in (0, 1)), L(B[c] >> 4) // 2, L(q[1, t]) * (c == 2)
            f[20:32] = *map(L, q[c]), *map(L, q[0] * (c > 0))
            f[32:39] = sum(np.array([*map(L, it.q[c]), L(it.area) // 2]) for it, _ in sampled) // max(len(sampled), 1)
            reader.predict()
            q[c, t] = reader.number(40 * (c > 0) + 20 * (t > 0))
            A[c, :c] += np.sign(q[c, t] * q[:c, t])
            B[c] += 8 * min(abs(q[c, t]), 1000) - (B[c] >> 5)
            if t == 0 and sampled:
                own.p[c, 0] += np.mean([it.p[c] @ terms(it, *at) - own.p[c] @ terms(own, *at) for it, at in sampled])
            own.p[c] += q[c, t] * size * basis[t]
        grid[:, rows, cols] = own.p[: header.n_planes] @ terms(own, rows, cols)
        done.append(own)
    return grid


def upsample(planes, s, B, size):
    C, matrices = (1 - B) / 2, [np.zeros(shape) for shape in zip(size, planes.shape[1:], strict=True)]
    for matrix in matrices:
        for i, k in np.ndindex(len(matrix), 5):
            d = abs(i // s + k - 2 - ((i + 0.5) / s - 0.5))
            near = (12 - 9 * B - 6 * C) * d**3 + (12 * B + 6 * C - 18) * d**2 + 6 - 2 * B
            far = (-B - 6 * C) * d**3 + (6 * B + 30 * C) * d**2 - (12 * B + 48 * C) * d + 8 * B + 24 * C
            matrix[i, clip(i // s + k - 2, 0, matrix.shape[1] - 1)] += (near if d < 1 else far * (d < 2)) / 6
    return matrices[0] @ planes @ matrices[1].T


def residual(reader, header, regions):
    superblock = [clip(2 ** int(np.ceil(np.log2(side))), 4, 64) for side in header.size]
    padded, shared = (
        -(-header.size // superblock) * superblock,
        (16 * (regions.max() > 0), header.residual_qp // 4 - 40),
    )
    outline_lengths = np.zeros((2, *padded // 4), int)
    for first, (y, x) in pairs_of(regions):
        outline_lengths[y - first[0], y * header.cell // 4, x * header.cell // 4] += header.cell

    def outline_features(top, left, h, w):
        return [
            L(t[top // 4 : (top + h + 3) // 4, left // 4 : (left + w + 3) // 4].sum()) // 2 for t in outline_lengths
        ]

    def read_partition(luma):
        f, boxes, block_map = reader.start("cuts", 16 * bool(luma), *shared), [], np.zeros(padded, int)
        stack = [
            (y, x, *superblock, None)
            for y in range(0, padded[0], superblock[0])
            for x in range(0, padded[1], superblock[1])
        ][::-1]

        def compare(partition, y, x):
            if not partition or min(y, x) < 0:
                return 0, 0
            return [
                L(its - 1) - L(own - 1) + 4
                for its, own in zip(partition[0][partition[1][y, x]][2:], (h, w), strict=True)
            ]

        while stack:
            top, left, h, w, half = stack.pop()
            bottom, right = top + h - 1, left + w - 1
            f[3:9] = L(h - 1), L(w - 1), *(16 * (half == k) for k in range(4))
            beside = (top, left - 1), (bottom, left - 1), (top - 1, left), (top - 1, right)
            f[9:17] = np.ravel([compare((boxes, block_map), *pixel) for pixel in beside])
            f[17:25] = np.ravel([compare(luma, y, x) for x in (left, right) for y in (top, bottom)])
            quarters = [(top + y, left + x, h // 2, w // 2) for x in (0, w // 2) for y in (0, h // 2)]
            f[25:33] = np.ravel([outline_features(*quarter) for quarter in quarters])
            reader.predict()
            if h * w == 16 or top >= header.size[0] or left >= header.size[1] or not reader.decision(0):
                block_map[top : top + h, left : left + w] = len(boxes)
                boxes.append((top, left, h, w))
            elif h == 4 or (w > 4 and reader.decision(1)):
                stack += [(top, left + w // 2, h, w // 2, 3), (top, left, h, w // 2, 1)]
            else:
                stack += [(top + h // 2, left, h // 2, w, 2), (top, left, h // 2, w, 0)]
        return boxes, block_map

    def mode_features(m):
        return 16 * min(m, 2), *(4 * (abs((m - 2 + 4 * k) % 16 - 8) - 4) * (m >= 2) for k in (0, 1))

    partitions = [read_partition(None)]
    partitions += [read_partition(partitions[0])] * 2 if header.n_planes == 3 else []
    f, planes, coded = reader.start("levels", 0, 0, *shared), np.zeros((header.n_planes, *padded)), []
    for c, (boxes, block_map) in enumerate(partitions):
        f[:2], blocks = (16 * (c == 1), 16 * (c == 2)), []
        coded.append((blocks, block_map))
        for index, (top, left, h, w) in enumerate(boxes):
            blocks.append(own := SimpleNamespace(mode=0, cfl=0, n_coded=0, q=np.zeros((h, w), int)))
            if top >= header.size[0] or left >= header.size[1]:
                continue
            y, x, f[6:] = top + h // 2, left + w // 2, 0
            others = [top and blocks[block_map[top - 1, x]], left and blocks[block_map[y, left - 1]]]
            others.append(c and coded[c - 1][0][coded[c - 1][1][y, x]])
            f[4:6], f[25:27] = (L(h - 1), L(w - 1)), outline_features(top, left, h, w)
            for k, it in enumerate(others):
                if it:
                    densities = [L(1024 * n // it.q.size) // 2 for n in (it.n_coded, abs(it.q).sum())]
                    f[7 + 6 * k : 13 + 6 * k] = *mode_features(it.mode), S(2 * it.cfl), *densities
            reader.predict()
            own.mode = reader.decision(44) and 1 + reader.decision(45)
            if own.mode == 2:
                j = 1
                for _ in range(4):
                    j = 2 * j + reader.decision(45 + j)
                own.mode = j - 14
            own.cfl = clip(reader.number(62), -8, 8) if c else 0
            f[6], f[27:31] = L(own.cfl), (*mode_features(own.mode), 16)
            q, own.n_coded = levels(reader, h, w, others)
            own.q, area = q.clip(-127, 127), np.s_[top : top + h, left : left + w]
            ours, lumas = (
                intra_prediction(planes[k], header.size, block_map, index, boxes[index], own.mode) for k in (c, 0)
            )
            values = fft.idctn(q * step(header.residual_qp) * 2 ** (header.e(y, x) / 2), norm="ortho")
            planes[c][area] = ours + own.cfl / 8 * (planes[0][area] - lumas) + values
    return planes[:, : header.size[0], : header.size[1]], coded[0]


def levels(reader, h, w, others):
    f, padded = reader.f, np.zeros((h + 3, w + 3), int)  # negative indices find zeros
    n_nonzero = run = U = V = sign_correlation = sparse = 0

    def at(*offsets):
        return [padded[u + down, v + across] for down, across in offsets]

    for i, (u, v) in enumerate(sorted(np.ndindex(h, w), key=lambda place: place[0] * w + place[1] * h)):
        colocated = others[2].q[u, v] if others[2] and others[2].q.shape == (h, w) else 0
        near, far = at((-1, 0), (0, -1), (-1, -1)), at((-2, 0), (0, -2))
        was_sparse, sparse = sparse, u and v and not colocated and not any(near)
        if not (was_sparse and sparse and run % 4):
            f[31:39] = L(u), L(v), L(i) // 2, L(64 * u // h + 64 * v // w), L(n_nonzero), L(run), S(U - u), S(V - v)
            f[39:44] = [L(2 * q) for q in near + far]
            f[44] = L(sum(map(abs, at((-2, -1), (-1, -2), (-2, -2)))))
            f[45] = L(sum(map(abs, at((-1, 1), (-2, 1), (1, -1), (1, -2)))))
            f[46:48] = L(abs(padded[u]).clip(0, 255).sum()), L(abs(padded[:, v]).clip(0, 255).sum())
            f[48:53] = 16 * np.sign([*near[:2], *far, np.sign(near).prod()])
            for k, it in enumerate(others):
                if it:
                    y, x = min(u * len(it.q) // h, len(it.q) - 2), min(v * it.q.shape[1] // w, it.q.shape[1] - 2)
                    f[53 + k] = L(abs(it.q[y : y + 2, x : x + 2]).sum())
            f[56:58] = S(colocated * clip(sign_correlation, -3, 3)), L(2 * colocated)
            reader.predict()
        if i == 0 and not reader.decision(43):
            return padded[:h, :w], 0
        padded[u, v] = level = reader.number(20 * (i > 0))
        run += 1
        if level:
            n_nonzero, run, U, V, sign_correlation = (
                n_nonzero + 1,
                0,
                max(U, u),
                max(V, v),
                sign_correlation + sign(level * colocated),
            )
            if reader.decision(39 + min(abs(level), 3)):
                break
    return padded[:h, :w], i + 1


def intra_prediction(plane, size, block_map, index, box, mode):
    top, left, h, w = box
    n, references = h + w + 1, {0: plane[max(top - 1, 0), max(left - 1, 0)] if index else 0}
    for k in range(1, n + 1):
        for side, (y, x) in ((1, (top - 1, left + k - 1)), (-1, (top + k - 1, left - 1))):
            is_known = 0 <= y < size[0] and 0 <= x < size[1] and block_map[y, x] < index
            references[side * k] = plane[y, x] if is_known else references[side * (k - 1)]
    line = [references[k] for k in range(-n, n + 1)]
    line[1:-1] = np.convolve(line, [0.25, 0.5, 0.25], "valid")
    y, x = np.mgrid[1 : h + 1, 1 : w + 1]

    def r(place):
        return np.interp(place, range(-n, n + 1), line)

    if mode < 2:
        a = r(x).mean() + (r(x) - r(x).mean()) * w / (w + 4 * (y - 1))
        b = r(-y).mean() + (r(-y) - r(-y).mean()) * h / (h + 4 * (x - 1))
        return mode * (x * a + y * b) / (x + y)
    s = (32, 21, 13, 6, 0, -6, -13, -21, -32)[mode - 2 if mode < 10 else 18 - mode] / 32
    side, z = (-1, y + x * s) if mode < 10 else (1, x + y * s)
    return r(side * np.where(z >= 0, z, -z / (s or 1)))


def restore(header, planes, residual_planes, regions, partition):
    scale = 4 * step(header.residual_qp) ** 0.5 if partition else 3 * step(header.region_qp) ** 0.5
    rows, cols = -(-header.size // 2)

    def squares(plane, mode="edge"):
        plane = np.pad(plane, (0, 1), mode)[: 2 * rows, : 2 * cols]
        return np.array([plane[y::2, x::2] for y in (0, 1) for x in (0, 1)], float)

    def changes(block_map):
        return sum(
            (np.diff(block_map, axis=axis, prepend=block_map.take([0], axis)) != 0).astype(int) for axis in (0, 1)
        )

    inputs = np.zeros((11, rows, cols))
    inputs[:4] = squares(planes[0]) / scale
    for k, plane in [*zip((4, 5), planes[1:], strict=False), (6, residual_planes)]:
        inputs[k] = squares(plane).sum(0) / (2 * scale)
    inputs[7] = squares(changes(regions.repeat(header.cell, 0).repeat(header.cell, 1)), "constant").sum(0) / 2
    if partition:
        block_map = partition[1][: 2 * rows : 2, : 2 * cols : 2]
        block_inputs = np.array(
            [(3 - np.log2(block.q.size) / 4, np.log2(1 + block.n_coded) / 4) for block in partition[0]]
        )
        inputs[8], inputs[9:] = changes(block_map), block_inputs.T[:, block_map]
    out = network(np.pad(inputs, ((0, 0), (1, 1 + -rows % 4), (1, 1 + -cols % 4)), "edge"))
    return planes + out[: len(planes), : header.size[0], : header.size[1]] * scale * header.strength / 32


def network(inputs):
    def layer(name, x):
        weight = RESTORATION[f"{name}.weight"].astype(float)
        side = weight.shape[-1]
        x = np.pad(x, ((0, 0), (1, 1), (1, 1))) if side == 3 and name != "entry" else x
        out = (
            np.array([signal.correlate(x, taps, "valid")[0] for taps in weight])
            + RESTORATION[f"{name}.bias"][:, None, None]
        )
        return out[:, ::2, ::2] if side == 2 else out

    def shuffle(x):
        return x.reshape(-1, 2, 2, *x.shape[1:]).transpose(0, 3, 1, 4, 2).reshape(-1, 2 * x.shape[1], 2 * x.shape[2])

    fine = layer("entry", inputs).clip(-0.5, 0.5)
    middle = layer("down1", fine).clip(0)
    middle = (middle + layer("middle1", middle)).clip(0)
    coarse = layer("down2", middle).clip(0)
    coarse = (coarse + layer("coarse2", layer("coarse1", coarse).clip(0))).clip(0)
    middle = (middle + shuffle(layer("up2", coarse))).clip(0)
    out = layer("exit", fine * shuffle(layer("up1", middle)))
    return np.concatenate([shuffle(out[:4]), shuffle(out[4:].repeat(4, 0)) / 2])


OFFSETS = (0, -1), (-1, 0), (-1, -1), (-1, 1), (0, -2), (-2, 0), (-1, -2), (-1, 2), (-2, -1), (-2, 1)


def samples(reader, height, width, n_channels, peak, max_error):
    f, d, repeats = reader.start("samples", L(max_error)), 2 * max_error + 1, 0
    out, errors = np.zeros((height, width, n_channels), int), defaultdict(lambda: (0, 0, 0))
    weights = [np.zeros(10 + 5 * c, int) for c in range(n_channels)]
    for c, row in enumerate(weights):
        row[2] = -(2**15)
        if c:
            row[-5], row[-2] = 2**16, 2**15

    def around(c, offsets=OFFSETS):
        places = [(y + down - (x + across < 0), clip(x + across, 0, width - 1)) for down, across in offsets]
        return [int(out[row, col, c]) if row >= 0 else 0 for row, col in places]

    def F(n):
        return S((2 * n + unit) // (2 * unit))

    for y in range(height):
        f[1:38] = *[0] * 35, 16, L(repeats)
        reader.predict()
        f[36:38], repeats = 0, (repeats + 1) * reader.decision(20)
        out[y] = out[y - 1] * (y > 0) * (repeats > 0)
        for c, x in np.ndindex(n_channels * (repeats == 0), width):
            W, N, NW, NE, *_ = near = around(c)
            reference = (W + N) // 2
            taps = np.array(near) - reference
            for other in range(c):
                taps = np.r_[taps, np.array(around(other, [(0, 0), *OFFSETS[:4]])) - sum(around(other)[:2]) // 2]
            total = int(weights[c] @ taps) + 2**15
            filtered, median = clip(reference + (total >> 16), 0, peak), clip(W + N - NW, min(W, N), max(W, N))
            near_errors = np.array([errors[y + down, x + across, c] for down, across in OFFSETS[:6]])
            E1, E2, _ = abs(near_errors).sum(0)
            prediction, shift = (
                filtered if E1 < E2 else median,
                next(k for k in range(30) if min(E1, E2) // d >> k <= 64),
            )
            unit = d << shift
            f[1:6] = L(E1 // unit), L(E2 // unit), 16 * (c > 0), 16 * (E1 < E2), ((total >> 12) % 16 - 8) * (unit == 1)
            f[6:20] = [F(value - prediction) for value in (filtered, median, *near[:6])] + [
                F(e) for e in near_errors[:, 2]
            ]
            f[20:36] = (
                *abs(f[14:20]),
                *np.multiply(16, [W == NW, N == NW, N == NE, prediction == 0, prediction == peak]),
                *[0] * 5,
            )
            if c:
                here, first, right = (errors[place][2] for place in ((y, x, c - 1), (y, x, 0), (y, x + 1, c - 1)))
                f[31:34] = F(here), L((abs(here) + abs(first)) // unit), L(abs(right) // unit)
                f[34:36] = 16 * (out[y, x, c - 1] == np.array(around(c - 1)[:2]))
            reader.predict()
            level = (reader.number(0) << shift) + reader.bypass(shift) - (1 << shift >> 1)
            out[y, x, c] = sample = clip(prediction + d * level, 0, peak)
            errors[y, x, c] = sample - filtered, sample - median, sample - prediction
            change = (65536 * (sample - reference) - total + 2**15 << 10) // (64 + int(taps @ taps))
            weights[c] = (weights[c] + (change * taps + 2**15 >> 16)).clip(-(2**20), 2**20)
    return out
