"""The stages as Dagster assets, checks and a job."""
