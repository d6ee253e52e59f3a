import pytest

from ml.errors import InputError
from ml.scenes.manifest import read_manifest


def read(folder, text):
    (folder / "a.wav").touch()
    (folder / "manifest.csv").write_text(text)
    return read_manifest(folder)


def test_a_manifest_from_a_spreadsheet(tmp_path):
    (entry,) = read(tmp_path, "Our sounds\n\nPath;Class;Source Bandwidth Hz;Licence\n;;;\na.wav;Birds;8000;CC BY 4.0\n")
    assert (entry.source, entry.bandwidth_hz, entry.is_permissive) == ("birds", 8000, True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        ("path,class\nb.wav,birds\n", "Line 2 .* b.wav"),
        ("path,class,split\na.wav,birds,trian\n", "train or test"),
        ("path,class,source_bandwidth_hz\na.wav,birds,NaN\n", "plain number"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)
