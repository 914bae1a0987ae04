import pytest
from typer.testing import CliRunner

from corpus_assets.cli.app import app


@pytest.fixture
def ask(project):
    """Run a command on the project in this process, and return what it printed."""

    def ask(command, *arguments):
        line = [command, project.recipe_path, "--data", project.data, *arguments]
        return CliRunner().invoke(app, [*map(str, line)], catch_exceptions=False).output

    return ask
