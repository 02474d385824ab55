import pytest

pytest.register_assert_rewrite("coding_agents")

from coding_agents import Repository, isolated_settings  # noqa: E402


@pytest.fixture
def repository(tmp_path, cleanup):
    """A git repository that is not set up."""
    made = Repository(tmp_path / "my project", isolated_settings(tmp_path), cleanup)
    made.path.mkdir()
    made.git("init", "-q", "--template=")
    return made


@pytest.fixture
def project(repository):
    """A repository that is set up, with two files."""
    repository.write("a.txt", "one\ntwo\n")
    repository.write("b.txt", "red\nblue\n")
    repository.ok("setup", "--host", "claude")
    return repository
