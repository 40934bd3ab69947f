import json
import subprocess
import sys
import tomllib

import pytest
from msgspec import inspect

from edge.errors import UsageError
from edge.settings import Settings
from edge.settings.changes import changed, store
from edge.settings.declared import declarations
from edge.settings.layers import combine, command_line_layer, file_layer

FILE = """\
[camera]
name = "Haustür"

[detection]
sensitivity = 0.65

[[zones]]
name = "Café 入口"
points = [[0.1, 0.2], [0.9, 0.2], [0.5, 1]]
"""


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        path = tmp_path / "réglages.toml"
        path.write_bytes(text.encode(encoding))
        return path

    return save


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", " \t\r\n"])
def test_files_as_editors_save_them_load_alike(saved, encoding, newline):
    settings = combine([file_layer(saved(FILE.replace("\n", newline).rstrip(), encoding))])
    assert (settings.camera.name, settings.detection.sensitivity) == ("Haustür", 0.65)
    assert [(zone.name, zone.points[2]) for zone in settings.zones] == [("Café 入口", (0.5, 1.0))]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[detection]\nsensitivty = 1", "did you mean 'detection.sensitivity'"),
        ("[detecton]\nsensitivity = 1", "did you mean 'detection'"),
        ("[camera]\nsensitivity = 1", "did you mean 'detection.sensitivity'"),
        ("[[zones]]\nName = 'a'", "did you mean 'zones.name'"),
        ("[detection]\nsensitivity = 0,5", "detection.sensitivity: not valid TOML"),
        ("[detection]\nsensitivity = '0.5'", "detection.sensitivity: expected a number, got text"),
        ("[detection]\nsensitivity = 50", "detection.sensitivity: expected a number <= 1"),
        ("[detection]\nsensitivity = nan", "detection.sensitivity"),
        ("[detection]\ntamper = true\ntamper = false\n", "detection.tamper: not valid TOML"),
        ("[camera]\nname = “porch”", "camera.name: not valid TOML"),
        pytest.param("zones = " + "[" * 9000, "zones: not valid TOML", id="deep"),
        ("[mqtt]\nprotocol = '4'", "choose from '3.1.1', '5'"),
        ("[web]\nlisten = 'http://here:80/'", "listen must be HOST:PORT"),
        ("[[zones]]\nname = 'a'\npoints = [[0, 0], [640, 0], [0, 1]]", "zones[0].points[1][0]"),
    ],
)
def test_a_bad_file_names_the_key(stillwatch, saved, text, words):
    path = saved(text)
    complaint = stillwatch("config", "--config", path).complaint(2)
    assert words in complaint
    assert path.name in complaint


def test_unreadable_files_are_named(stillwatch, saved, tmp_path):
    assert "save it again as UTF-8" in stillwatch("config", "--config", saved(FILE, "utf-16")).complaint(2)
    assert "larger than" in stillwatch("config", "--config", saved("#" * 5_000_000)).complaint(2)
    assert "absent.toml" in stillwatch("config", "--config", tmp_path / "absent.toml").complaint(2)


def test_each_layer_overrides_the_one_before_and_config_says_which(stillwatch, saved, tmp_path, caplog):
    path = saved("[detection]\nsensitivity = 0.1\nquiet_s = 1\nupdate_s = 1")
    store(tmp_path, {"detection": {"quiet_s": 2}})
    store(tmp_path, {"detection": {"update_s": 2}})
    shown = stillwatch("config", "--config", path, "--state-dir", tmp_path, "--set", "detection.update_s=3").out
    assert "min_size = 0.0  # default" in shown
    assert f"sensitivity = 0.1  # {path}" in shown
    assert f"quiet_s = 2.0  # {tmp_path / 'changes.json'}" in shown
    assert "update_s = 3.0  # command line" in shown
    assert "overrides detection.quiet_s, detection.update_s in" in caplog.text


def test_config_prints_a_file_that_gives_the_same_settings(stillwatch, saved):
    path = saved(FILE + "[[lines]]\nname = 'a \"b\" \\'\nstart = [0, 0]\nend = [1, 1]")
    original = combine([file_layer(path)])
    assert combine([file_layer(saved(stillwatch("config", "--config", path).out))]) == original


def test_secrets_are_never_shown(stillwatch, saved):
    secrets = ["mqtt.password=hunter2", "mqtt.url=mqtt://me:hunter2@hub", "camera.source=rtsp://cam/live?pwd=hunter2"]
    shown = stillwatch("config", *(f"--set={secret}" for secret in secrets)).out
    assert tomllib.loads(shown)["mqtt"]["url"].endswith("@hub")
    assert "hunter2" not in shown
    assert "hunter2" not in stillwatch("config", "--config", saved("[mqtt]\npassword = hunter2")).complaint(2)
    assert "hunter2" not in stillwatch("config", "rtsp://me:hunter2@cam/").complaint(2)


def test_text_on_the_command_line_stays_text():
    layer = command_line_layer(["camera.name=12", "mqtt.password=a=true", "mqtt.protocol=5", "camera.hflip=true"])
    settings = combine([layer])
    assert (settings.camera.name, settings.mqtt.password, settings.mqtt.protocol) == ("12", "a=true", "5")
    assert settings.camera.hflip is True


def test_a_change_is_validated_and_keeps_the_rest(saved):
    settings = combine([file_layer(saved(FILE))])
    after = changed(settings, {"detection": {"quiet_s": 9}})
    assert (after.detection.quiet_s, after.detection.sensitivity, after.zones) == (9, 0.65, settings.zones)
    with pytest.raises(UsageError, match=r"detection\.sensitivity"):
        changed(settings, {"detection": {"sensitivity": 2}})


@pytest.mark.parametrize(
    ("contents", "words"), [("{", "damaged"), (json.dumps({"version": 9, "changes": {}}), "newer")]
)
def test_stored_changes_that_cannot_be_read_are_reported_and_kept(stillwatch, tmp_path, contents, words):
    (tmp_path / "changes.json").write_text(contents)
    assert words in stillwatch("config", "--state-dir", tmp_path).complaint(2)
    assert (tmp_path / "changes.json").read_text() == contents


def test_every_setting_has_a_description_and_every_number_bounds():
    assert combine([]) == Settings()
    for key, (kind, description, _) in declarations().items():
        assert description or isinstance(kind, inspect.StructType), key
        if isinstance(kind, inspect.IntType | inspect.FloatType):
            assert (kind.ge, kind.gt) != (None, None) and (kind.le, kind.lt) != (None, None), key


@pytest.mark.parametrize("command", ["--help", "config", "events", "schema"])
def test_light_commands_import_nothing_heavy(command):
    code = f"from edge.cli.main import main; raise SystemExit(main([{command!r}]))"
    run = subprocess.run([sys.executable, "-X", "importtime", "-c", code], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "msgspec" in imported
    assert not imported & {"numba", "cv2", "av"}
