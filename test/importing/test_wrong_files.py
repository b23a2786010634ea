import zipfile

import pytest
import torch

from support.models import constant_model, training
from support.released import save_torchscript


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def html(path):
    path.write_text("\n<!DOCTYPE html><html>Google Drive can't scan this file</html>")


def other_weights(path):
    torch.save({"fc.weight": torch.zeros(3, 3)}, path)


def classifier(path):
    pooled = torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten())
    save_torchscript(pooled, path)


def truncated(path):
    classifier(path)
    path.write_bytes(path.read_bytes()[:700])


def photos(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("1.jpg", "")


def code(path):
    torch.save({"weight": Trap(path.with_name("ran"))}, path)


@pytest.mark.parametrize(
    ("network", "write", "cause"),
    [
        ("mirrornet", html, "is a web page"),
        ("mirrornet", lambda path: path.touch(), "is empty"),
        ("mirrornet", lambda path: None, "does not exist"),
        ("mirrornet", other_weights, "not the authors' MirrorNet: keys missing: layer0.0.weight"),
        ("mirrornet", classifier, "not a PyTorch file of weights alone"),
        ("mirrornet", code, "not a PyTorch file of weights alone"),
        ("dms46", html, "is a web page"),
        ("dms46", truncated, "is cut off"),
        ("dms46", other_weights, "TorchScript"),
        ("dms46", photos, "TorchScript"),
        ("dms46", classifier, "is not DMS-46"),
    ],
)
def test_it_is_named_and_nothing_is_installed(fresh_home, tmp_path, capsys, network, write, cause):
    write(tmp_path / "download.pth")
    assert training("import", network, tmp_path / "download.pth") == 1
    error = capsys.readouterr().err
    assert cause in error
    assert "download.pth" in error
    assert not list(fresh_home.glob("models/*"))
    assert not (tmp_path / "ran").exists()


def test_an_import_does_not_replace_the_users_own_weights(fresh_home, tmp_path, capsys):
    constant_model(fresh_home / "models" / "mirrornet", "mirrornet", mirror=[[0.0]])
    assert training("import", "mirrornet", tmp_path / "MirrorNet.pth") == 1
    assert "holds other weights" in capsys.readouterr().err
