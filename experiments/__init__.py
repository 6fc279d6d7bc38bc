"""Both papers' experiments, through suresvm's public interface."""
