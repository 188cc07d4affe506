"""library/image.alg, against OpenCV."""

import cv2
import numpy as np
import pytest
from support import library_call, random

SQUARE = np.ones((5, 5), np.uint8)
AFFINE = np.float32([[0.75, 0.25, -3], [-0.125, 1.25, 2.5]])
PERSPECTIVE = np.float32([*AFFINE, [0.002, -0.001, 1]])
INVERSE = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP

PEERS = {
    "gaussian(a, 1.5, 4)": lambda a: cv2.GaussianBlur(a, (9, 9), 1.5),
    "box(a, 2)": lambda a: cv2.blur(a, (5, 5)),
    "dilate(a, 2)": lambda a: cv2.dilate(a, SQUARE),
    "erode(a, 2)": lambda a: cv2.erode(a, SQUARE),
    "opening(a, 2)": lambda a: cv2.morphologyEx(a, cv2.MORPH_OPEN, SQUARE),
    "closing(a, 2)": lambda a: cv2.morphologyEx(a, cv2.MORPH_CLOSE, SQUARE),
    "resize(a, 50, 17)": lambda a: cv2.resize(a, (17, 50)),
    "resize(a, 9, 70)": lambda a: cv2.resize(a, (70, 9)),
    "warp_affine(a, m, 30, 40)": lambda a: cv2.warpAffine(a, AFFINE, (40, 30), flags=INVERSE),
    "warp_perspective(a, p, 30, 40)": lambda a: cv2.warpPerspective(
        a, PERSPECTIVE, (40, 30), flags=INVERSE
    ),
    "pyramid_down(a)": cv2.pyrDown,
    "pyramid_up(a)": cv2.pyrUp,
}


@pytest.mark.parametrize(("dtype", "channels"), [(np.uint8, 3), (np.float32, 1)])
@pytest.mark.parametrize("call", PEERS)
def test_pictures(call, dtype, channels):
    a = random((23, 38, channels), dtype)
    expected = np.atleast_3d(PEERS[call](a))
    got = library_call("image", f"out = {call}", expected, a=a, m=AFFINE, p=PERSPECTIVE)
    # OpenCV's bytes go through fixed point.
    np.testing.assert_allclose(np.float32(got), expected, atol=1 if dtype == np.uint8 else 2e-5)
    assert abs(np.mean(np.float32(got) - expected)) < 0.15


def converted(function, pixels):
    statement = (
        f"out[i, c] = {{ let (p, q, r) = {function}(a[i, 0], a[i, 1], a[i, 2]); [p, q, r][c] }}"
    )
    return library_call("image", statement, pixels, a=pixels)


def test_colours():
    rgb = np.float32([*random((200, 3)), [0, 0, 0], [1, 1, 1], [1, 0, 0], [1, 0, 1]])

    def peer(code):
        return cv2.cvtColor(rgb[None], code)[0]

    gray = library_call("image", "out[i] = gray(a[i, 0], a[i, 1], a[i, 2])", rgb[:, 0], a=rgb)
    np.testing.assert_allclose(gray, peer(cv2.COLOR_RGB2GRAY), atol=1e-6)
    hsv, ycbcr = converted("rgb_to_hsv", rgb), converted("rgb_to_ycbcr", rgb)
    np.testing.assert_allclose(hsv, peer(cv2.COLOR_RGB2HSV), rtol=1e-4, atol=1e-5)
    # OpenCV's coefficients have three digits.
    np.testing.assert_allclose(ycbcr, peer(cv2.COLOR_RGB2YCrCb)[:, [0, 2, 1]], atol=5e-4)
    np.testing.assert_allclose(converted("hsv_to_rgb", hsv), rgb, atol=1e-5)
    np.testing.assert_allclose(converted("ycbcr_to_rgb", ycbcr), rgb, atol=1e-5)


def test_srgb():
    coded, light = np.float32([[0, 0.02, 0.5, 1], [0, 0.00154799, 0.21404114, 1]])
    for function, given, expected in (
        ("srgb_to_linear", coded, light),
        ("linear_to_srgb", light, coded),
    ):
        got = library_call("image", f"out[i] = {function}(a[i])", given, a=given)
        np.testing.assert_allclose(got, expected, atol=1e-6)
