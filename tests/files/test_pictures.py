"""A picture gives the same features from a file as from Python."""

import io
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits

from suresvm import RejectClassifier, load, read_table
from suresvm.features import ConcavityContour

DIGITS = load_digits(n_class=2)
PAGES = [
    np.pad(255 - 255 * (im > 7), ((0, 3), (1, 0)), constant_values=255) for im in DIGITS.images[:8]
]


def turned(page, path):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    Image.fromarray(np.rot90(page).astype("u1")).save(path, exif=exif)


def ink_on_glass(page, path):
    Image.fromarray(np.dstack([0 * page] * 3 + [255 - page]).astype("u1")).save(path)


def one_shade_transparent(page, path):
    Image.fromarray((page // 255).astype("u1")).save(path, transparency=1)


def palette(page, path):
    image = Image.fromarray((page == 0).astype("u1"))
    image.putpalette([255, 255, 255, 0, 0, 0])
    image.save(path)


SAVINGS = {
    "turned.png": turned,
    "turned.tif": turned,
    "glass.png": ink_on_glass,
    "shade.png": one_shade_transparent,
    "palette.png": palette,
    "16.png": lambda page, path: Image.fromarray((257 * page).astype("u2")).save(path),
    "16.tiff": lambda page, path: Image.fromarray((257 * page).astype(">u2")).save(path),
    "fax.tif": lambda page, path: Image.fromarray(page > 0).save(path, compression="group4"),
    "cmyk.tif": lambda page, path: Image.fromarray(page.astype("u1")).convert("CMYK").save(path),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_any_saving_gives_the_plain_pixels_everywhere(cli, saving):
    paths = [Path(f"t/{k % 2}/{k}-{saving}") for k in range(8)]
    for page, path in zip(PAGES, paths, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        SAVINGS[saving](page, path)
    pages = np.array(PAGES[::2] + PAGES[1::2])
    images = [Image.open(path) for path in sorted(paths)]
    np.testing.assert_allclose(read_table("t").iloc[:, :-1], pages.reshape(8, -1), atol=1e-3)
    shapes = ConcavityContour()
    np.testing.assert_array_equal(shapes.transform(images), shapes.transform(pages))

    for flags in ("", "--features concavity-contour"):
        cli(f"train t -o m.svm --C 1 --gamma scale --cv train {flags}")
        expected, model = cli("predict m.svm t").frame().filter(like="p_"), load("m.svm")
        gate = RejectClassifier(model).fit(images, np.arange(8) // 4)
        for estimator in (model, gate):
            np.testing.assert_allclose(estimator.predict_proba(images), expected, atol=1e-3)


def test_linked_folders_are_followed_but_not_in_circles():
    for folder in ("t/a", "elsewhere/b"):
        Path(folder).mkdir(parents=True)
        Image.new("L", (2, 2)).save(f"{folder}/1.png")
    for link, target in {
        "t/b": "../elsewhere/b",
        "t/a/up": "..",
        "elsewhere/b/back": "../../t",
    }.items():
        Path(link).symlink_to(target)
    assert read_table("t").label.tolist() == ["a", "b"]


def test_further_pages_and_other_files_are_counted(caplog):
    caplog.set_level("INFO", "suresvm")
    Path("t").mkdir()
    Path("t/notes.txt").touch()
    page = Image.new("L", (2, 2))
    page.save("t/scan.tif", save_all=True, append_images=[page] * 2)
    assert len(read_table("t")) == 1
    assert "has 3 pages" in caplog.text
    assert "skipped: 1." in caplog.text


def grey_in_file(content):
    Path("picture").write_bytes(content)
    return read_table("picture").select_dtypes("number").to_numpy()[0]


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def test_what_is_transparent_shows_the_paper():
    turned = np.zeros((4, 4, 4), np.uint8)
    turned[1:] = 255
    turned[2, 2, :3] = 0
    assert grey_in_file(saved(Image.fromarray(turned), "PNG")).round().tolist().count(255) == 15
    faint = np.zeros((2, 2, 4), np.uint8)
    faint[0, 0, 3] = 200
    np.testing.assert_allclose(grey_in_file(saved(Image.fromarray(faint), "PNG")), [55, *[255] * 3])


@pytest.mark.parametrize(
    ("data", "bits", "photometric"), [(b"\0\0\xff\xff", 16, 0), (b"\xff\xf0\0\0", 12, 1)]
)
def test_a_deep_tiff_has_the_white_that_its_tags_state(data, bits, photometric):
    tags = [(256, 2), (257, 1), (258, bits), (259, 1), (262, photometric), (273, 8), (279, 4)]
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags)
    content = b"II*\0\x0c\0\0\0" + data + struct.pack("<H", len(tags)) + entries + bytes(4)
    np.testing.assert_allclose(grey_in_file(content), [255, 0], atol=1e-3)


def test_a_bigtiff_is_an_image():
    assert grey_in_file(saved(Image.new("L", (2, 1), 9), "TIFF", big_tiff=True)).tolist() == [9, 9]
