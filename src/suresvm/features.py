"""Transformers that turn raw tables and images into features."""

from suresvm.estimators.image_transformers import ConcavityContour, GradientDirections
from suresvm.estimators.table_preparer import TablePreparer

__all__ = ["ConcavityContour", "GradientDirections", "TablePreparer"]
