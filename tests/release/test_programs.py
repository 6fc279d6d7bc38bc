"""Programs written against a release give what they gave. Run this file to record new results.

A wrong result that has been corrected is deleted from the record and recorded again. That holds for
"guarantee" in `rules`, whose calibration rows depended on the order of the rows; and for the
format that `inspect digits.svm` names, since a new model of images cleans them.
"""

import tempfile
from pathlib import Path

import pytest
from release import records
from release.programs import PROGRAMS

RECORDS = Path(__file__).with_name("results")
# The command line solves to 1e-3, so processors differ by about that.
TOLERANCES = {"commands": 1e-2}


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.__name__)
def test_a_program_gives_what_it_gave(program, tmp_path):
    name = program.__name__
    found, expected = records.record(program(tmp_path)), records.read(RECORDS / f"{name}.json")
    assert list(found) == list(expected)
    assert list(records.differences(found, expected, TOLERANCES.get(name, 1e-4))) == []


def test_the_comparison_sees_each_kind_of_change():
    was = {"number": 0.5, "count": 3, "line": "error 2.50% of 40", "list": [1, 2]}
    changes = [{"number": 0.51}, {"count": 3.0}, {"list": [1]}]
    changes += [{"line": line} for line in ("error 2.70% of 40", "error 2.50% of 41", "errors 2.5")]
    assert all(list(records.differences(was | change, was, 1e-3)) for change in changes)
    assert list(records.differences({}, was, 1e-3))
    assert not list(records.differences(was | {"number": 0.5001, "new": 1}, was, 1e-3))


if __name__ == "__main__":
    for program in PROGRAMS:
        path = RECORDS / f"{program.__name__}.json"
        with tempfile.TemporaryDirectory() as folder:
            found = records.record(program(Path(folder)))
        records.write(path, found | records.read(path))
