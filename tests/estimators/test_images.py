from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageDraw, ImageFont

from suresvm import load
from suresvm.features import ConcavityContour

NAMES = ConcavityContour().get_feature_names_out()


def drawn(text):
    return np.pad([[c == "#" for c in line] for line in text.split()], 2).astype(np.uint8) * 255


def features(image):
    return pd.Series(ConcavityContour().transform([image])[0], NAMES)


def zone(values, name):
    own = values[values.index.str.startswith(name) & (values > 0)]
    return {key.removeprefix(f"{name}_"): value for key, value in own.items()}


def test_a_ring():
    ring = features(drawn("#### #..# #..# #..# #..# ####"))  # zones of 2 x 2 pixels
    assert len(ring) == 132
    # Outside: north once, east twice. Inside, ink on the right: one diagonal, then south.
    expected = {"closed": 1 / 4, "surface": 3 / 4, "contour_e": 2 / 5}
    expected |= {"contour_n": 1 / 5, "contour_sw": 1 / 5, "contour_s": 1 / 5}
    assert zone(ring, "top_left") == pytest.approx(expected)
    expected = {"closed": 1 / 2, "surface": 1 / 2, "contour_n": 1 / 2, "contour_s": 1 / 2}
    assert zone(ring, "middle_right") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("shape", "feature", "counts"),
    [
        ("#..# #..# #..# #..# #..# ####", "open_n", [2, 2, 2, 2, 1, 1]),  # U
        ("#### #... #... #... #... ####", "open_e", [1, 2, 2, 4, 1, 2]),  # C
        ("#... #... #... #... #... ####", "hits_sw", [2, 4, 2, 4, 1, 2]),  # L
        ("###. #..# #..# #..# #..# ####", "escapes_ne", [0, 1, 1, 0, 0, 0]),  # a gap at a corner
    ],
)
def test_concavities_counted_on_paper(shape, feature, counts):
    values = features(drawn(shape))
    assert (4 * values[values.index.str.endswith(feature)]).tolist() == counts


@given(arrays(bool, (6, 4)))
def test_rays_equal_walking_them(ink):
    ink[0, 0] = ink[-1, -1] = True
    ways = {"n": (-1, 0), "e": (0, 1), "s": (1, 0), "w": (0, -1)}
    ways |= {a + b: (ways[a][0], ways[b][1]) for a in "ns" for b in "ew"}
    counts = Counter()
    for y, x in np.argwhere(~ink):
        hit = {
            way
            for way, (dy, dx) in ways.items()
            for k in range(6)
            if 0 <= y + k * dy < 6 and 0 <= x + k * dx < 4 and ink[y + k * dy, x + k * dx]
        }
        straight, found = "".join(way for way in "nsew" if way in hit), []
        if len(straight) == 4:
            found = [f"escapes_{way}" for way in ways if way not in hit] or ["closed"]
        elif len(straight) == 3:
            found = [f"open_{way}" for way in "nesw" if way not in hit]
        elif len(straight) == 2 and straight in ways:
            found = [f"hits_{straight}"]
        place = f"{('top', 'middle', 'bottom')[y // 2]}_{('left', 'right')[x // 2]}"
        counts.update(f"{place}_{name}" for name in found)
    values = 4 * features(np.pad(ink, 1))
    assert values[(values > 0) & ~values.index.str.contains("contour|surface")].to_dict() == counts


def test_shade_colour_margins_and_layout_do_not_matter():
    grey = drawn("#### #... ###. ...# ...# ###.")
    red_on_white = np.dstack([np.full_like(grey, 255), 255 - grey, 255 - grey])
    black_on_nothing = np.dstack([0 * grey] * 3 + [grey])
    forms = [255 - grey, grey / 255, np.pad(grey, (9, 1)), red_on_white, black_on_nothing]
    forms.append(Image.fromarray(red_on_white).convert("P"))
    flat = ConcavityContour(image_shape=grey.shape).transform(grey.reshape(1, -1))
    np.testing.assert_array_equal(
        [*ConcavityContour().transform(forms), *flat], [features(grey)] * 7
    )


def test_blank_tiny_and_bad_images():
    assert not ConcavityContour().transform([np.zeros((5, 5)), np.full((1, 1), 9)]).any()
    assert features(drawn("#")).sum() == 1
    for bad, message in [
        (np.ones((2, 7)), "square"),
        ([np.full((3, 3), np.nan)], "NaN"),
        ([], "no images"),
    ]:
        with pytest.raises(ValueError, match=message):
            ConcavityContour().transform(bad)


def test_a_folder_of_pictures_from_training_to_prediction(cli):
    for digit in "047":
        Path("digits", digit).mkdir(parents=True)
        for size in range(20, 44, 2):
            image = Image.new("RGB", (2 * size, 2 * size), "white" if size % 4 else "navy")
            ImageDraw.Draw(image).text((9, 5), digit, "grey", ImageFont.load_default(size))
            image.save(f"digits/{digit}/{size}.{'png' if size % 3 else 'JPG'}")
    cli("train digits -o m.svm")
    assert load("m.svm").metrics_["error_rate"] < 0.1
    cli("train digits -o m.svm --features concavity-contour --C 10 --gamma 0.3 --threshold 0.5")
    written = cli("predict m.svm digits").frame()
    assert [int(name[0]) for name in written.file] == written.prediction.tolist()
    assert cli("predict m.svm digits/4/20.png").frame().prediction.tolist() == [4]
    assert load("m.svm").predict([Image.open("digits/7/22.png")]).tolist() == [7]
    assert "0.00%" in cli("evaluate m.svm digits").out
    Path("digits/0/broken.png").write_text("not a picture")
    assert cli("predict m.svm digits", check=False).fails_with("broken.png")
