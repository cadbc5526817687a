import pytest

from hwflow.vivado.installation import find_vivado
from hwflow.vivado.spec import VivadoSpec
from hwflow_board.errors import InputError
from tests.vivado.fake import install_programs


@pytest.fixture(autouse=True)
def _no_tools_nearby(monkeypatch, tmp_path):
    monkeypatch.delenv("XILINX_VIVADO", raising=False)
    monkeypatch.delenv("XILINX_HLS", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))


def test_the_config_comes_before_the_environment_and_that_before_the_path(tmp_path, monkeypatch):
    first, second, third = (install_programs(tmp_path / name) for name in "abc")
    monkeypatch.setenv("PATH", str(third / "bin"))
    assert find_vivado(VivadoSpec()).folder == third
    assert not VivadoSpec().configured
    assert VivadoSpec(path=first).configured
    monkeypatch.setenv("XILINX_VIVADO", str(second))
    assert find_vivado(VivadoSpec()).folder == second
    assert VivadoSpec().configured
    assert find_vivado(VivadoSpec(path=first)).folder == first


def test_a_shell_with_another_release_does_not_stop_a_run(tmp_path, monkeypatch):
    monkeypatch.setenv("XILINX_VIVADO", str(install_programs(tmp_path, "2023.2")))
    assert not VivadoSpec().configured


def test_vitis_hls_is_found_inside_vitis(tmp_path):
    folder = install_programs(tmp_path)
    (tmp_path / "Vitis_HLS").rename(tmp_path / "Vitis")
    assert find_vivado(VivadoSpec(path=folder)).hls_folder == tmp_path / "Vitis/2024.2"


def test_no_vivado_is_told_apart_from_a_wrong_folder(tmp_path):
    with pytest.raises(InputError, match="none was found"):
        find_vivado(VivadoSpec())
    with pytest.raises(InputError, match="has no bin/vivado"):
        find_vivado(VivadoSpec(path=tmp_path))


@pytest.mark.parametrize(
    ("version", "message"),
    [("2020.1", "is Vivado 2020.1, but FINN supports 2022.2 or 2024.2"), ("new", "has none")],
)
def test_an_unsupported_release_is_refused(tmp_path, version, message):
    with pytest.raises(InputError, match=message):
        find_vivado(VivadoSpec(path=install_programs(tmp_path, version)))


def test_vivado_without_vitis_hls_is_refused(tmp_path):
    folder = install_programs(tmp_path, "2022.2")
    (tmp_path / "Vitis_HLS/2022.2/bin/vitis_hls").unlink()
    with pytest.raises(InputError, match=r"Add Vitis HLS 2022\.2"):
        find_vivado(VivadoSpec(path=folder))
