import pytest
from pi_hive.errors import HiveError
from pi_hive.provision.changes import with_block

OLD = "# BEGIN pi-hive\nold\n# END pi-hive\n"
NEW = "# BEGIN pi-hive\nnew\n# END pi-hive\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", NEW),
        ("mine", f"mine\n{NEW}"),
        (f"above\n{OLD}below\n", f"above\n{NEW}below\n"),
        (f"{OLD}between\n{OLD}", f"{NEW}between\n"),
        (f"\ufeff{OLD}mine\n".replace("\n", "\r\n"), f"\ufeff{NEW}mine\r\n"),
    ],
)
def test_the_block_is_replaced_and_the_users_lines_stay(before, after):
    assert with_block(before, "new", "file") == after
    assert with_block(after, "new", "file") == after


def test_an_empty_body_removes_the_block():
    assert with_block(f"above\n{OLD}below\n", "", "file") == "above\nbelow\n"


def test_a_lone_marker_is_an_error_rather_than_a_reason_to_drop_lines():
    with pytest.raises(HiveError, match="crontab has"):
        with_block(f"# BEGIN pi-hive\nmine\n{OLD}", "new", "crontab")
