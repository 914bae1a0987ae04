"""Classifier scores, CDF binning and max ensembling."""
