import json

import numpy as np
import pytest
from reference import log_loss

from suresvm import SVC
from suresvm.decoders import BY_NAME
from suresvm.features import TablePreparer


@pytest.mark.parametrize("test", ["", "--test iris.csv"])
def test_each_row_is_what_that_method_gives_alone(cli, iris, test):
    order = "--order setosa,versicolor,virginica"
    report = json.loads(cli(f"compare iris.csv --C 10 --gamma 2 --json {order} {test}").out)
    methods = {(m["code"], m["decoder"]): m for m in report["methods"]}
    assert set(BY_NAME) <= {decoder for _, decoder in methods}
    X, y = TablePreparer().fit_transform(iris.iloc[:, :4]), np.repeat([0, 1, 2], 50)
    for name, code, decoder in [("ovo + ova", "auto", "blend"), ("ordinal", "ordinal", "hinge")]:
        svc = SVC(C=10, gamma=2, code=code, decoder=decoder).fit(X, y)
        expected = log_loss(svc.predict_proba(X) if test else svc.held_out_proba_, y)
        assert methods[name, decoder]["log_loss"] == pytest.approx(expected, rel=1e-3)
        assert methods[name, decoder]["n_machines"] == svc.code_.shape[1]


def test_it_says_when_there_is_no_test_file(cli, iris):
    iris[50:].to_csv("two.csv", index=False)
    out = cli("compare two.csv --C 1 --gamma 1 --max-error 0.02").out
    assert "held-out margins" in out
    assert "reject at 2% error" in out
