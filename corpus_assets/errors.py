"""Errors that a user can cause and cure."""


class UserError(Exception):
    """Shown without a traceback. The message is a line or two: what, where, and what to do.

    It reaches Dagster's logs, so it never quotes a document or a credential.
    """
