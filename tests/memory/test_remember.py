"""What the model's remember tool does to semantic memory."""

import pytest
from pi_hive.errors import UsageError
from pi_hive.memory.remember import remember

from tests.memory.sessions import SEMANTIC, hive_of
from tests.support.forgetting import forget_text

PORTS = (
    "# Memory\n\n## Shop\n- port is 80\n\n### Staging\n- port is 81\n\n## Blog\nNever do:\n- port is 3000\n"
)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("old", ["80", "81", "3000"])
def test_a_correction_stays_in_the_section_of_the_fact_that_it_replaces(wsl, old, line_end):
    wsl.write(SEMANTIC, PORTS.replace("\n", line_end))

    remember(hive_of(wsl), "s1", add="port is 8080", retract=f"- port is {old}", heading="")

    assert wsl.read(SEMANTIC).split() == PORTS.replace(f"is {old}\n", "is 8080\n").split()


def test_a_correction_that_fits_two_sections_needs_a_heading(wsl):
    wsl.write(SEMANTIC, before := PORTS.replace("3000", "80"))

    with pytest.raises(UsageError):
        remember(hive_of(wsl), "s1", add="port is 8080", retract="port is 80", heading="")

    assert wsl.read(SEMANTIC) == before


def test_the_model_is_told_when_its_fact_has_a_forgotten_text(master):
    forget_text(master, "Zebediah")

    plain = remember(hive_of(master), "s1", add="The vet is in Leeds", retract="", heading="")
    again = remember(hive_of(master), "s1", add="the vet is in  Leeds.", retract="", heading="")
    cut = remember(hive_of(master), "s1", add="The vet is Zebediah", retract="", heading="")

    assert "forgotten" not in plain + again and "forgotten" in cut
    assert "Zebediah" not in master.read(SEMANTIC)
