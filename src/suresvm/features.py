"""Transformers that turn raw tables and images into features."""

from suresvm.estimators.concavity_contour import ConcavityContour
from suresvm.estimators.table_preparer import TablePreparer

__all__ = ["ConcavityContour", "TablePreparer"]
