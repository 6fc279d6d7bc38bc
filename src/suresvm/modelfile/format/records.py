"""What a file records of the training rows, beside the model. The first release overlooks it."""

from suresvm.images.encoding import ImageEncoding
from suresvm.input_checks.characters import CharacterProfile
from suresvm.input_checks.profile import ImageProfile, Profile, Shares, SparseProfile, TableProfile
from suresvm.model.predictor import Model
from suresvm.modelfile.format.nodes import Node
from suresvm.modelfile.format.objects import Object
from suresvm.rejection.conformal import ConformalScores
from suresvm.tables.encoding import TableEncoding
from suresvm.tables.scaling import Scaler


def write_usual(usual: Profile) -> Object:
    if isinstance(usual, ImageProfile):
        return Object(
            "usual images",
            blank_share=usual.ink.blank_share,
            landmarks=usual.ink.landmarks,
            gamma=usual.ink.gamma,
            weights=usual.ink.weights,
            most_crowding=usual.ink.most_crowding,
        )
    if isinstance(usual, SparseProfile):
        return Object("usual sparse rows", highest=usual.highest, takes_blank=usual.takes_blank)
    return Object(
        "usual rows",
        lowest=usual.lowest,
        highest=usual.highest,
        most_anomalies=usual.most_anomalies,
        takes_unusable=usual.takes_unusable,
        least_contrast=usual.least_contrast,
        n_rows=usual.shares.n_rows,
        flaw_shares=usual.shares.of_anomalies,
        knots=usual.shares.knots,
        shares_up_to_knots=usual.shares.up_to_knots,
    )


def read_usual(node: Node, model: Model) -> Profile:
    if node.tag == "usual images":
        return _usual_images(node, model)
    encoding = model.steps[0]
    if not isinstance(encoding, TableEncoding):
        raise ValueError("it records a table's rows, but takes images")
    if node.tag == "usual sparse rows":
        with node.fields("usual sparse rows") as fields:
            return SparseProfile(encoding, fields["highest"].number(), fields["takes_blank"].flag())
    with node.fields("usual rows") as fields:
        return TableProfile(
            encoding=encoding,
            lowest=fields["lowest"].numbers(),
            highest=fields["highest"].numbers(),
            most_anomalies=fields["most_anomalies"].numbers(),
            takes_unusable=fields["takes_unusable"].flag(),
            least_contrast=fields["least_contrast"].or_none(Node.number),
            shares=Shares(
                n_rows=fields["n_rows"].integer(),
                of_anomalies=fields["flaw_shares"].numbers(),
                knots=fields["knots"].numbers(),
                up_to_knots=fields["shares_up_to_knots"].numbers(),
            ),
        )


def _usual_images(node: Node, model: Model) -> ImageProfile:
    with node.fields("usual images") as fields:
        ink = CharacterProfile(
            blank_share=fields["blank_share"].number(),
            landmarks=fields["landmarks"].numbers(),
            gamma=fields["gamma"].number(),
            weights=fields["weights"].numbers(),
            most_crowding=fields["most_crowding"].number(),
        )
    earlier: list[TableEncoding | Scaler] = []
    for step in model.preparation:
        if isinstance(step, ImageEncoding):
            return ImageProfile(tuple(earlier), step, ink)
        earlier.append(step)
    raise ValueError("it records images, but takes none")


def write_conformal_scores(ranks: ConformalScores) -> Object:
    return Object("truth ranks", levels=ranks.levels, ranks=ranks.ranks)


def read_conformal_scores(node: Node) -> ConformalScores:
    with node.fields("truth ranks") as fields:
        return ConformalScores(fields["levels"].numbers(), fields["ranks"].numbers())
