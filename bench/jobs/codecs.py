"""Jobs from compressing and encoding."""

import binascii
import string
import zlib

import numpy as np
from scipy import fft

from .job import Job, jit


def dct(random):
    img = random.integers(0, 256, (1080, 1920), np.uint8)
    quant = random.integers(4, 60, (8, 8)).astype(np.float32)
    basis = fft.dct(np.eye(8, dtype=np.float32), norm="ortho")
    both = np.kron(basis, basis)

    def in_strips():
        coef = np.empty((len(img) // 8, img.shape[1] // 8, 64), np.int16)
        scaled = both / quant.ravel()
        for y in range(0, len(coef), 5):
            strip = img[8 * y : 8 * y + 40].view(np.uint64).reshape(5, 8, -1).transpose(0, 2, 1)
            blocks = np.ascontiguousarray(strip).view(np.uint8).astype(np.float32) - 128
            coef[y : y + 5] = np.rint(blocks @ scaled)
        return coef.reshape(*coef.shape[:2], 8, 8)

    return Job({"img": img, "quant": quant}, {"NumPy": in_strips}, 1)


@jit
def _search(now, padded, best):
    """A row of blocks at a time, so that the inner loop is long."""
    columns = np.empty(now.shape[1], np.uint16)
    for by in range(best.shape[0]):
        least = np.full(best.shape[1], 1 << 30)
        for k in range(81):
            columns[:] = 0
            for y in range(16 * by, 16 * by + 16):
                a, b = now[y], padded[y + k // 9, k % 9 :]
                for x in range(len(columns)):
                    columns[x] += np.uint8(max(a[x], b[x]) - min(a[x], b[x]))
            for bx in range(best.shape[1]):
                sad = columns[16 * bx : 16 * bx + 16].sum()
                if sad < least[bx]:
                    least[bx], best[by, bx] = sad, k
    return best


def motion(random):
    now, before = random.integers(0, 256, (2, 720, 1280), np.uint8)
    best = np.empty((45, 80), np.int32)
    peers = {"Numba": lambda: _search(now, np.pad(before, 4, "edge"), best)}
    return Job({"now": now, "before": before}, peers)


@jit
def _spell(data, alphabet, text):
    for g in range(len(data) // 3):
        word = np.uint32(data[3 * g]) << 16 | np.uint32(data[3 * g + 1]) << 8 | data[3 * g + 2]
        for i in range(4):
            text[4 * g + i] = alphabet[word >> (18 - 6 * i) & 63]
    return text


def base64(random):
    data, text = random.integers(0, 256, 1_500_000, np.uint8), np.empty(2_000_000, np.uint8)
    letters = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"
    alphabet = np.frombuffer(letters.encode(), np.uint8)
    peers = {
        "Python": lambda: np.frombuffer(binascii.b2a_base64(data, newline=False), np.uint8),
        "Numba": lambda: _spell(data, alphabet, text),
    }
    return Job({"data": data, "alphabet": alphabet}, peers)


@jit
def _filter(rows, out):
    nothing = np.zeros_like(rows[0])
    for y in range(len(rows)):
        row, above = rows[y], rows[y - 1] if y else nothing
        out[y, :3] = row[:3] - above[:3]
        own, over, rest = row[3:], above[3:], out[y, 3:]
        for x in range(len(rest)):
            a, b, c = np.int16(row[x]), np.int16(over[x]), np.int16(above[x])
            pa, pb, pc = abs(np.int16(b - c)), abs(np.int16(a - c)), abs(np.int16(a + b - 2 * c))
            rest[x] = own[x] - (a if (pa <= pb) & (pa <= pc) else b if pb <= pc else c)
    return out.reshape(len(rows), -1, 3)


def paeth(random):
    img = random.integers(0, 256, (1080, 1920, 3), np.uint8)
    rows, out = img.reshape(1080, -1), np.empty((1080, 3 * 1920), np.uint8)
    return Job({"img": img}, {"Numba": lambda: _filter(rows, out)})


@jit
def _count_words(text):
    lines = np.int32(text[0] == 10)
    words = np.int32(text[0] != 32 and not 9 <= text[0] <= 13)
    for i in range(len(text) - 1):
        a, b = text[i], text[i + 1]
        starts = ((a == 32) | (np.uint8(a - 9) <= 4)) & (b != 32) & (np.uint8(b - 9) > 4)
        lines, words = np.int32(lines + (b == 10)), np.int32(words + starts)
    return np.array(lines), np.array(words)


def word_count(random):
    text = random.choice(np.frombuffer(b"etaoinshrdlu  \n", np.uint8), 4_000_000)
    return Job({"text": text}, {"Numba": lambda: _count_words(text)})


def crc(random):
    packets = random.integers(0, 256, (10_000, 64), np.uint8)
    peers = {"zlib": lambda: np.fromiter(map(zlib.crc32, packets), np.uint32, len(packets))}
    return Job({"packets": packets}, peers)
